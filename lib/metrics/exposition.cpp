#include "metrics/exposition.h"

#include <prometheus/text_serializer.h>

#include <sstream>

namespace pciemon::metrics {

std::vector<Collector> collectors_of(const Subject& subject) {
  const Snapshot& snapshot = subject.snapshot;
  return {traffic_metrics(snapshot),
          host_metrics(snapshot),
          port_metrics(snapshot),
          device_metrics(snapshot),
          link_metrics(snapshot),
          link_figure_metrics(snapshot),
          judgement_metrics(snapshot),
          load_metrics(subject.load),
          daemon_metrics(snapshot, subject.simulated, subject.textfile_time),
          process_metrics(subject.process)};
}

std::string render(const Subject& subject) {
  std::ostringstream text;
  for (const Collector& collector : collectors_of(subject))
    prometheus::TextSerializer().Serialize(text, collector.Collect());
  return std::move(text).str();
}

}  // namespace pciemon::metrics
