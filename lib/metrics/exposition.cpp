#include "metrics/exposition.h"

#include <array>
#include <charconv>
#include <cmath>
#include <utility>

namespace pciemon::metrics {
namespace {

// Writes one metric in the text format, version 0.0.4. prometheus-cpp's serializer goes through an ostream character by
// character, which takes 60 ms for the 20,000 series of an eight-socket server.
class FamilyWriter final : public Series {
 public:
  FamilyWriter(const Metric& metric, std::string& out) : metric_(metric), out_(out) {}

  void add(Labels labels, std::optional<double> value) override {
    if (!value) return;
    start(labels);
    write_line("", *value);
  }

  void add_histogram(Labels labels, const sampling::Utilization& utilization) override {
    start(labels);
    const std::size_t own_labels = labels_.size();
    std::uint64_t count = 0;
    for (std::size_t i = 0; i <= utilization.samples.size(); ++i) {
      labels_ += labels_.empty() ? "le=\"" : ",le=\"";
      if (i < utilization.samples.size()) {
        count += utilization.samples.at(i);
        append_number(labels_, sampling::kUtilizationBounds.at(i));
      } else {
        labels_ += "+Inf";
      }
      labels_ += '"';
      write_line("_bucket", static_cast<double>(count));
      labels_.resize(own_labels);
    }
    write_line("_sum", utilization.sum);
    write_line("_count", static_cast<double>(count));
  }

 private:
  static void append_number(std::string& out, double value) {
    std::array<char, 32> digits{};
    const bool whole = std::abs(value) < 0x1p63 && value == std::trunc(value);
    const auto result = whole ? std::to_chars(digits.begin(), digits.end(), static_cast<std::int64_t>(value))
                              : std::to_chars(digits.begin(), digits.end(), value);
    out.append(digits.data(), result.ptr);
  }

  // A metric without series gets no header either.
  void start(Labels labels) {
    if (!std::exchange(has_header_, true)) {
      out_.append("# HELP ").append(metric_.name).append(" ").append(metric_.help);
      out_.append("\n# TYPE ").append(metric_.name).append(" ").append(to_string(metric_.type));
      out_ += '\n';
    }
    labels_.clear();
    for (std::size_t i = 0; const std::string_view value : labels) {
      const std::string& name = metric_.labels.at(i++);
      if (value.empty()) continue;
      labels_.append(labels_.empty() ? "" : ",").append(name).append("=\"");
      for (const char c : value) {
        if (c == '"' || c == '\\' || c == '\n') labels_ += '\\';
        labels_ += c == '\n' ? 'n' : c;
      }
      labels_ += '"';
    }
  }

  void write_line(std::string_view suffix, double value) {
    out_.append(metric_.name).append(suffix);
    if (!labels_.empty()) out_.append("{").append(labels_).append("}");
    out_ += ' ';
    append_number(out_, value);
    out_ += '\n';
  }

  const Metric& metric_;
  std::string& out_;
  std::string labels_;
  bool has_header_ = false;
};

}  // namespace

std::string render(const Subject& subject) {
  constexpr std::size_t kUsualBytesPerPort = 9000;
  std::string text;
  text.reserve(kUsualBytesPerPort * (subject.snapshot.traffic.size() + 2));
  for (const Metric& metric : catalog()) {
    FamilyWriter writer(metric, text);
    metric.collect(subject, writer);
  }
  return text;
}

}  // namespace pciemon::metrics
