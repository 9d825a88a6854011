#include "metrics/collector.h"

namespace pciemon::metrics {

prometheus::ClientMetric& Family::add_series(const Labels& labels) {
  prometheus::ClientMetric& series = series_.emplace_back();
  series.label.reserve(labels.size());
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (!labels[i].empty()) series.label.push_back({metric_.labels.at(i), labels[i]});
  }
  return series;
}

void Family::add(const Labels& labels, std::optional<double> value) {
  if (!value) return;
  prometheus::ClientMetric& series = add_series(labels);
  (metric_.type == kCounter ? series.counter.value : series.gauge.value) = *value;
}

// The serializer adds the bucket "+Inf".
void Family::add(const Labels& labels, const Utilization& histogram) {
  prometheus::ClientMetric::Histogram& series = add_series(labels).histogram;
  series.sample_sum = histogram.sum;
  for (std::size_t i = 0; i < kUtilizationBounds.size(); ++i) {
    series.sample_count += histogram.samples.at(i);
    series.bucket.push_back({series.sample_count, kUtilizationBounds.at(i)});
  }
}

prometheus::MetricFamily Family::build() && {
  return {std::move(metric_.name), std::move(metric_.help), metric_.type, std::move(series_)};
}

std::vector<prometheus::MetricFamily> Collector::Collect() const {
  Families families;
  fill(families);
  std::vector<prometheus::MetricFamily> built;
  for (Family& family : families.all()) built.push_back(std::move(family).build());
  std::erase_if(built, [](const prometheus::MetricFamily& family) { return family.metric.empty(); });
  return built;
}

std::vector<std::string> port_label_names(const std::vector<std::string>& more) {
  std::vector<std::string> names{"port", "socket", "stack", "part"};
  names.insert(names.end(), more.begin(), more.end());
  return names;
}

Labels port_labels(const Port& port, std::initializer_list<std::string_view> more) {
  Labels labels{port.id, "", "", ""};
  if (port.stack) {
    const std::string whole_stack = port.kind == PortKind::kRootPort ? "" : "all";
    labels = {port.id, std::to_string(port.stack->die.socket), std::to_string(port.stack->unit),
              port.part ? std::to_string(*port.part) : whole_stack};
  }
  for (const std::string_view value : more) labels.emplace_back(value);
  return labels;
}

}  // namespace pciemon::metrics
