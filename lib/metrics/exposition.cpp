#include "metrics/exposition.h"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <sstream>

namespace pciemon::metrics {
namespace {

class Family final : public Series {
 public:
  explicit Family(const Metric& metric) : metric_(metric), families_(1) {
    constexpr std::array kTypes{prometheus::MetricType::Counter, prometheus::MetricType::Gauge,
                                prometheus::MetricType::Histogram};
    families_[0] = {metric.name, metric.help, kTypes.at(static_cast<std::size_t>(metric.type)), {}};
  }

  void add(Labels labels, std::optional<double> value) override {
    if (!value) return;
    prometheus::ClientMetric& series = start(labels);
    series.counter.value = series.gauge.value = *value;
  }

  void add_histogram(Labels labels, const sampling::Utilization& utilization) override {
    auto& histogram = start(labels).histogram;
    histogram.sample_sum = utilization.sum;
    for (std::size_t i = 0; i < utilization.samples.size(); ++i) {
      histogram.sample_count += utilization.samples[i];
      histogram.bucket.push_back({histogram.sample_count, sampling::kUtilizationBounds[i]});
    }
  }

  void write(std::ostream& out) const {
    if (!families_[0].metric.empty()) prometheus::TextSerializer().Serialize(out, families_);
  }

 private:
  prometheus::ClientMetric& start(Labels labels) {
    prometheus::ClientMetric& series = families_[0].metric.emplace_back();
    series.label.reserve(labels.size());
    for (std::size_t i = 0; const std::string_view value : labels) {
      if (!value.empty()) series.label.push_back({metric_.labels.at(i), std::string(value)});
      ++i;
    }
    return series;
  }

  const Metric& metric_;
  std::vector<prometheus::MetricFamily> families_;
};

}  // namespace

std::string render(const Subject& subject) {
  std::ostringstream text;
  for (const Metric& metric : catalog()) {
    Family family(metric);
    metric.collect(subject, family);
    family.write(text);
  }
  return std::move(text).str();
}

}  // namespace pciemon::metrics
