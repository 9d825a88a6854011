#include "metrics/exposition.h"

#include <prometheus/text_serializer.h>

#include <sstream>

namespace pciemon::metrics {

void collect(const Subject& subject, const std::function<void(Families)>& take) {
  for (const auto add_metrics : {add_traffic_metrics, add_host_metrics, add_port_metrics, add_device_metrics,
                                 add_link_metrics, add_link_figure_metrics, add_judgement_metrics}) {
    Families families;
    add_metrics(families, subject.snapshot);
    take(std::move(families));
  }
  Families families;
  add_load_metrics(families, subject.load);
  add_daemon_metrics(families, subject.snapshot, subject.simulated, subject.textfile_time);
  add_process_metrics(families, subject.process);
  take(std::move(families));
}

std::string render(const Subject& subject) {
  std::ostringstream text;
  collect(subject,
          [&](Families families) { prometheus::TextSerializer().Serialize(text, std::move(families).build()); });
  return std::move(text).str();
}

}  // namespace pciemon::metrics
