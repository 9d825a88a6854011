#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "metrics/process.h"
#include "sampling/snapshot.h"

namespace pciemon::metrics {

/// One kernel of the load that the daemon runs.
struct LoadRun {
  struct Result {
    std::string name;
    double bytes_per_second = 0;
    double flops_per_second = 0;
  };

  std::string kernel;
  bool running = false;
  unsigned failures = 0;
  std::optional<double> finished_at{};
  std::vector<Result> results{};
};

using LoadStatus = std::vector<LoadRun>;

/// All that a scrape describes.
struct Subject {
  const sampling::Snapshot& snapshot;
  ProcessUsage process;
  bool simulated = false;
  LoadStatus load{};
};

/// Label values, in the order of the metric's label names. An empty one is left out, which means the same to
/// Prometheus.
using Labels = std::initializer_list<std::string_view>;

/// Receives the series of one metric.
class Series {
 public:
  virtual ~Series() = default;
  /// An absent value makes no series.
  virtual void add(Labels labels, std::optional<double> value) = 0;
  virtual void add_histogram(Labels labels, const sampling::Utilization& utilization) = 0;
};

enum class Type { kCounter, kGauge, kHistogram };

std::string_view to_string(Type type);

/// The one declaration of a metric. Tests hold the manual, the rules and the dashboards against these.
struct Metric {
  std::string name;
  Type type = Type::kGauge;
  std::vector<std::string> labels;
  std::string help;
  std::function<void(const Subject&, Series&)> collect;
};

using Catalog = std::vector<Metric>;

void declare_traffic_metrics(Catalog& catalog);
void declare_topology_metrics(Catalog& catalog);
void declare_load_metrics(Catalog& catalog);
void declare_daemon_metrics(Catalog& catalog);

/// Every metric, in the order of the scrape.
const Catalog& catalog();

/// The values of the labels `socket`, `stack` and `part`.
struct Place {
  explicit Place(const topology::Port& port);

  std::string socket;
  std::string stack;
  std::string part;
};

}  // namespace pciemon::metrics
