#include "record/versioned_json.h"

#include <fmt/format.h>

#include "host/error.h"
#include "host/text.h"

namespace pciemon::record {
namespace {

constexpr std::size_t kDeepestNesting = 8;
constexpr std::size_t kLongestKey = 512;
// A sysfs file holds at most a page, and a command line in a recording is cut to less.
constexpr std::size_t kLongestString = 8192;
constexpr std::size_t kMostValues = 1'000'000;

// A key that only one kind of file has.
constexpr std::array<std::pair<const char*, std::string_view>, 3> kKeysOfKinds{
    {{"sysfs", "a capture"}, {"drives_together_bytes_per_second", "a baseline"}, {"board", "a list of devices"}}};

// A first pass over the text, which builds nothing. The names of its functions are the JSON library's.
class LimitCheck {
 public:
  bool null() { return count_value(); }
  bool boolean(bool /*value*/) { return count_value(); }
  bool number_integer(std::int64_t /*value*/) { return count_value(); }
  bool number_unsigned(std::uint64_t /*value*/) { return count_value(); }
  bool number_float(double /*value*/, const std::string& /*text*/) { return count_value(); }
  bool binary(nlohmann::json::binary_t& /*value*/) { return count_value(); }
  bool string(std::string& text) { return within(text.size(), kLongestString, "bytes in a text") && count_value(); }
  static bool key(std::string& text) { return within(text.size(), kLongestKey, "bytes in a key"); }
  bool start_object(std::size_t /*size*/) { return within(++depth_, kDeepestNesting, "levels") && count_value(); }
  bool start_array(std::size_t size) { return start_object(size); }
  bool end_object() { return depth_-- > 0; }
  bool end_array() { return end_object(); }
  // The second pass meets the same error, and reports it.
  static bool parse_error(std::size_t /*at*/, const std::string& /*token*/, const std::exception& /*error*/) {
    return false;
  }

 private:
  static bool within(std::size_t amount, std::size_t limit, std::string_view what) {
    if (amount > limit) throw Error(fmt::format("it goes beyond the limit of {} {}", limit, what));
    return true;
  }
  bool count_value() { return within(++values_, kMostValues, "values"); }

  std::size_t depth_ = 0;
  std::size_t values_ = 0;
};

}  // namespace

nlohmann::json parse_within_limits(std::string_view text) {
  LimitCheck check;
  nlohmann::json::sax_parse(text, &check);
  return nlohmann::json::parse(text);
}

void read_versioned_json(std::string_view text, const SavedFile& file,
                         const std::function<void(const nlohmann::json&)>& read) {
  constexpr std::size_t kLongestQuote = 300;
  try {
    const nlohmann::json json = parse_within_limits(text);
    for (const auto& [key, kind] : kKeysOfKinds) {
      if (json.contains(key) && kind != file.kind) throw Error(fmt::format("it is {}, and not {}", kind, file.kind));
    }
    const int format = value_at<int>(json, "format_version", fmt::format("a whole number, as in {}", file.kind));
    if (format < 1 || format > file.newest_format) {
      throw Error(fmt::format("{} of format {}, and this pciemon reads formats up to {}; upgrade it", file.kind, format,
                              file.newest_format));
    }
    read(json);
  } catch (const nlohmann::json::exception& error) {
    const std::string_view said = error.what();  // it starts with the library's own number, in brackets
    throw Error(printable(fmt::format("{}: not {} that pciemon saved: {:.{}}", file.name, file.kind,
                                      trim(said.substr(said.find(']') + 1)), kLongestQuote)));
  } catch (const Error& error) {
    throw Error(printable(fmt::format("{}: {}", file.name, error.what())));
  }
}

Json stack_to_json(const StackId& stack) {
  return {{"socket", stack.die.socket}, {"die", stack.die.index}, {"stack", stack.unit}};
}

StackId stack_from_json(const nlohmann::json& json) {
  const auto number = [&](const char* key) { return value_at<int>(json, key, "a whole number"); };
  return {{number("socket"), number("die")}, number("stack")};
}

}  // namespace pciemon::record
