#pragma once

#include <prometheus/metric_family.h>

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "model/snapshot.h"

namespace pciemon::metrics {

/// The names of a metric's labels, or their values in that order. An empty value is left out, which means the same to
/// Prometheus.
using Labels = std::vector<std::string>;

/// The one declaration of a metric, and its series. Tests hold the manual, the rules and the dashboards against these.
struct Family : prometheus::MetricFamily {
  Labels label_names;

  /// An absent value makes no series.
  void add(const Labels& labels, std::optional<double> value);
  void add(const Labels& labels, const Utilization& histogram);
};

/// In the order of their declaration. Series are made anew for each scrape, so those of a removed device vanish.
class Families {
 public:
  /// These declare a metric. The reference stays valid while more are declared.
  Family& counter(std::string name, Labels label_names, std::string help);
  Family& gauge(std::string name, Labels label_names, std::string help);
  Family& histogram(std::string name, Labels label_names, std::string help);

  [[nodiscard]] const std::deque<Family>& all() const { return all_; }
  /// The families that have series.
  [[nodiscard]] std::vector<prometheus::MetricFamily> build() &&;

 private:
  std::deque<Family> all_;
};

/// A label that lists devices names at most this many.
inline constexpr std::size_t kMostNamesInALabel = 8;

/// The value of a label that is there only when it is true.
inline std::string flag_label(bool set) { return set ? "true" : ""; }

/// The labels `port`, `socket`, `stack` and `part`, followed by more: their names, and their values for a port.
Labels port_label_names(const Labels& more = {});
Labels port_labels(const Port& port, std::initializer_list<std::string_view> more = {});

}  // namespace pciemon::metrics
