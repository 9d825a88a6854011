#include "config/yaml_value.h"

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "host/error.h"
#include "host/text.h"
#include "host/units.h"
#include "host/whole_file.h"

namespace pciemon::config {
namespace {

constexpr std::size_t kLargestFile = std::size_t{256} * 1024;
constexpr int kDeepestNesting = 12;
constexpr std::size_t kMostNodes = 50'000;
constexpr std::size_t kLongestQuote = 60;

// Measures a document as it would be with every alias expanded.
class SizeGuard final : public YAML::EventHandler {
 public:
  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override { ++documents_; }
  void OnNull(const YAML::Mark& /*mark*/, YAML::anchor_t /*anchor*/) override {}
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    count(mark, anchor_sizes_.contains(anchor) ? anchor_sizes_[anchor] : 1);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                const std::string& /*value*/) override {
    count(mark, 1);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    enter(mark, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    enter(mark, anchor);
  }
  void OnSequenceEnd() override { leave(); }
  void OnMapEnd() override { leave(); }

  [[nodiscard]] int documents() const { return documents_; }

 private:
  void count(const YAML::Mark& mark, std::size_t nodes) {
    if (documents_ > 0) throw YAML::Exception(mark, "a second YAML document; the file may hold only one");
    nodes_ += nodes;
    if (nodes_ > kMostNodes)
      throw YAML::Exception(mark, fmt::format("more than {} values, counting aliases", kMostNodes));
  }
  void enter(const YAML::Mark& mark, YAML::anchor_t anchor) {
    open_.emplace_back(anchor, nodes_);
    count(mark, 1);
    if (open_.size() > kDeepestNesting)
      throw YAML::Exception(mark, fmt::format("nested more than {} deep", kDeepestNesting));
  }
  void leave() {
    anchor_sizes_[open_.back().first] = nodes_ - open_.back().second;
    open_.pop_back();
  }

  std::vector<std::pair<YAML::anchor_t, std::size_t>> open_;
  std::map<YAML::anchor_t, std::size_t> anchor_sizes_;
  std::size_t nodes_ = 0;
  int documents_ = 0;
};

// Takes the text as editors save it, and names what yaml-cpp would misread or report obscurely.
std::string normalize(std::string_view text, const std::string& file_name) {
  if (text.find('\0') != std::string::npos)
    throw Error(file_name + ": not UTF-8 text; if it is UTF-16, save it as UTF-8");
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  const char line_end = text.find('\n') == std::string::npos ? '\r' : '\n';
  std::string clean;
  for (int number = 1; std::string_view line : split(text, line_end)) {
    line = line.substr(0, line.find_last_not_of(" \t\r") + 1);
    const auto indent = line.substr(0, line.find_first_not_of(" \t"));
    const bool comment = line.substr(indent.size()).starts_with('#');
    if (!comment &&
        (indent.find('\t') != std::string_view::npos || line.substr(indent.size()).starts_with("\xc2\xa0"))) {
      throw Error(
          fmt::format("{}:{}: indented with a tab or a no-break space; YAML needs plain spaces", file_name, number));
    }
    clean.append(comment ? "" : line).push_back('\n');
    ++number;
  }
  return clean;
}

}  // namespace

std::string read_small_file(const std::string& path) { return read_whole_file(path, kLargestFile); }

YamlValue YamlValue::parse(std::string_view saved, const std::string& file_name) {
  const std::string text = normalize(saved, file_name);
  try {
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    // yaml-cpp finds empty documents without end in some malformed text, such as a lone comma.
    for (SizeGuard guard; parser.HandleNextDocument(guard);) {
      if (guard.documents() > 2) throw Error(file_name + ": not a single YAML document");
    }
    return {YAML::Load(text), file_name, "", 1};
  } catch (const YAML::Exception& error) {
    const char* hint =
        text.find("\xc2\xa0") != std::string::npos ? "; look for a no-break space where a plain one belongs" : "";
    throw Error(fmt::format("{}:{}: {}{}", file_name, error.mark.line + 1, printable(error.msg), hint));
  }
}

std::string YamlValue::place() const {
  return fmt::format("{}:{}: {}{}", file_name_, line_, path_, path_.empty() ? "" : ": ");
}

void YamlValue::refuse(std::string_view why) const { throw Error(printable(place().append(why))); }

void YamlValue::expected(std::string_view form) const {
  std::string found = node_.IsMap() ? "a mapping" : node_.IsSequence() ? "a list" : "nothing";
  if (node_.IsScalar()) found = fmt::format("'{}'", node_.Scalar().substr(0, kLongestQuote));
  refuse(fmt::format("expected {}, found {}", form, found));
}

std::vector<std::pair<YamlValue, YamlValue>> YamlValue::entries() const {
  std::vector<std::pair<YamlValue, YamlValue>> entries;
  if (node_.IsNull()) return entries;
  if (!node_.IsMap()) expected("lines of the form 'key: value'");
  std::set<std::string> seen;
  for (const auto& entry : node_) {
    const YamlValue key(entry.first, file_name_, path_, entry.first.Mark().line + 1);
    const std::string name = key.text("a key");
    if (!seen.insert(to_lower(name)).second) key.refuse(fmt::format("'{}' is given twice", name));
    entries.emplace_back(key,
                         YamlValue(entry.second, file_name_, path_.empty() ? name : path_ + "." + name, key.line_));
  }
  return entries;
}

void YamlValue::read_keys(const std::map<std::string, Reader>& readers) const {
  for (const auto& [key, value] : entries()) {
    if (const auto reader = readers.find(to_lower(key.text())); reader != readers.end()) {
      reader->second(value);
      continue;
    }
    std::vector<std::string> known;
    known.reserve(readers.size());
    for (const auto& entry : readers) known.push_back(entry.first);
    key.refuse(
        fmt::format("unknown key '{}'; accepted here: {}", key.text().substr(0, kLongestQuote), join(known, ", ")));
  }
}

std::vector<YamlValue> YamlValue::items() const {
  if (node_.IsNull()) return {};
  if (!node_.IsSequence()) return {*this};
  std::vector<YamlValue> items;
  for (const auto& item : node_) items.push_back({item, file_name_, path_, item.Mark().line + 1});
  return items;
}

std::string YamlValue::text(std::string_view form) const {
  if (!node_.IsScalar()) expected(form);
  return node_.Scalar();
}

bool YamlValue::boolean() const {
  bool value = false;
  if (!YAML::convert<bool>::decode(node_, value)) expected("true or false");
  return value;
}

int YamlValue::integer(int least, int most) const {
  return parsed(fmt::format("a whole number from {} to {}", least, most), [&](const std::string& text) {
    const auto number = parse_integer<int>(text);
    return number >= least && number <= most ? number : std::nullopt;
  });
}

Duration YamlValue::duration(Duration least, Duration most) const {
  const auto form =
      fmt::format("a time from {} to {}, with a unit as in 500ms, 1.5s, 1m for a minute or 30d for a month",
                  format_duration(least), format_duration(most));
  return parsed(form, [&](const std::string& text) {
    const auto time = parse_duration(text);
    return time >= least && time <= most ? time : std::nullopt;
  });
}

std::string YamlValue::one_of(const std::vector<std::string>& choices) const {
  return parsed("one of " + join(choices, ", "), [&](const std::string& text) {
    const auto choice = std::ranges::find(choices, to_lower(text), to_lower);
    return choice != choices.end() ? std::optional(*choice) : std::nullopt;
  });
}

}  // namespace pciemon::config
