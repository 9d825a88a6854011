#pragma once

#include <prometheus/collectable.h>
#include <prometheus/metric_family.h>

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model/snapshot.h"

namespace pciemon::metrics {

inline constexpr auto kCounter = prometheus::MetricType::Counter;
inline constexpr auto kGauge = prometheus::MetricType::Gauge;
inline constexpr auto kHistogram = prometheus::MetricType::Histogram;

/// The one declaration of a metric. Tests hold the manual, the rules and the dashboards against these.
struct Metric {
  std::string name;
  prometheus::MetricType type = kGauge;
  std::vector<std::string> labels;
  std::string help;
};

/// Label values, in the order of the metric's label names. An empty one is left out, which means the same to
/// Prometheus.
using Labels = std::vector<std::string>;

/// Gathers the series of one metric.
class Family {
 public:
  explicit Family(Metric metric) : metric_(std::move(metric)) {}

  /// An absent value makes no series.
  void add(const Labels& labels, std::optional<double> value);
  void add(const Labels& labels, const Utilization& histogram);

  [[nodiscard]] const Metric& metric() const { return metric_; }
  [[nodiscard]] prometheus::MetricFamily build() &&;

 private:
  prometheus::ClientMetric& add_series(const Labels& labels);

  Metric metric_;
  std::vector<prometheus::ClientMetric> series_;
};

/// The families of one subject, in the order of their declaration.
class Families {
 public:
  /// The reference stays valid while more are declared.
  Family& declare(Metric metric) { return all_.emplace_back(std::move(metric)); }
  [[nodiscard]] std::deque<Family>& all() { return all_; }

 private:
  std::deque<Family> all_;
};

/// The metrics of one subject. Series are made anew for each scrape, so those of a removed device vanish.
class Collector final : public prometheus::Collectable {
 public:
  explicit Collector(std::function<void(Families&)> filler) : fill(std::move(filler)) {}

  /// The families that have series.
  [[nodiscard]] std::vector<prometheus::MetricFamily> Collect() const override;

  /// Declares every metric of the subject, whether or not it has series now, and adds the series.
  std::function<void(Families&)> fill;
};

/// A label that lists devices names at most this many.
inline constexpr std::size_t kMostNamesInALabel = 8;

/// The value of a label that is there only when it is true.
inline std::string flag_label(bool set) { return set ? "true" : ""; }

/// The labels `port`, `socket`, `stack` and `part`, followed by more: their names, and their values for a port.
std::vector<std::string> port_label_names(const std::vector<std::string>& more = {});
Labels port_labels(const Port& port, std::initializer_list<std::string_view> more = {});

}  // namespace pciemon::metrics
