#include "metrics/collector.h"

namespace pciemon::metrics {
namespace {

using prometheus::MetricType;

prometheus::ClientMetric& add_series(Family& family, const Labels& labels) {
  prometheus::ClientMetric& series = family.metric.emplace_back();
  series.label.reserve(labels.size());
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (!labels[i].empty()) series.label.push_back({family.label_names.at(i), labels[i]});
  }
  return series;
}

}  // namespace

void Family::add(const Labels& labels, std::optional<double> value) {
  if (!value) return;
  prometheus::ClientMetric& series = add_series(*this, labels);
  (type == MetricType::Counter ? series.counter.value : series.gauge.value) = *value;
}

// The serializer adds the bucket "+Inf".
void Family::add(const Labels& labels, const Utilization& histogram) {
  prometheus::ClientMetric::Histogram& series = add_series(*this, labels).histogram;
  series.sample_sum = histogram.sum;
  for (std::size_t i = 0; i < kUtilizationBounds.size(); ++i) {
    series.sample_count += histogram.samples.at(i);
    series.bucket.push_back({series.sample_count, kUtilizationBounds.at(i)});
  }
}

Family& Families::counter(std::string name, Labels label_names, std::string help) {
  return all_.emplace_back(Family{{std::move(name), std::move(help), MetricType::Counter}, std::move(label_names)});
}

Family& Families::gauge(std::string name, Labels label_names, std::string help) {
  return all_.emplace_back(Family{{std::move(name), std::move(help), MetricType::Gauge}, std::move(label_names)});
}

Family& Families::histogram(std::string name, Labels label_names, std::string help) {
  return all_.emplace_back(Family{{std::move(name), std::move(help), MetricType::Histogram}, std::move(label_names)});
}

std::vector<prometheus::MetricFamily> Families::build() && {
  std::erase_if(all_, [](const Family& family) { return family.metric.empty(); });
  return {std::move_iterator(all_.begin()), std::move_iterator(all_.end())};
}

Labels port_label_names(const Labels& more) {
  Labels names{"port", "socket", "stack", "part"};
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
