#include <cmath>

#include "metrics/collectors.h"

namespace pciemon::metrics {

void add_link_figure_metrics(Families& families, const Snapshot& snapshot) {
  const Labels names{"port", "address"};
  const Labels names_with_direction{"port", "address", "direction"};
  Family& bytes = families.counter(
      "pciemon_link_bytes_total", names_with_direction,
      "The best known traffic of a link, from the CPU's counters or its devices' own. It goes on smoothly when its "
      "source changes. A switch's uplink and the links below it carry the same bytes.");
  Family& peak = families.gauge("pciemon_link_peak_bytes_per_second", names,
                                "The link's highest sample of the last 70 seconds, in either direction.");
  Family& histogram = families.histogram(
      "pciemon_link_utilization_ratio", names_with_direction,
      "The utilisation of a link by its devices' own counts, where the CPU does not count its port.");
  Family& busy = families.counter("pciemon_link_busy_seconds_total", names,
                                  "Time in which the link's traffic in either direction reached its busy threshold.");
  Family& watched = families.counter("pciemon_link_watched_seconds_total", names,
                                     "Time in which it was known whether the link was busy.");

  for (const LinkFigure& figure : snapshot.links) {
    // A device on a root bus, such as a virtual machine's disk, has no link, and stands for one.
    const bool is_a_link = figure.link != nullptr || figure.port->kind == PortKind::kRootBus;
    if (!is_a_link) continue;
    const Labels labels{figure.port->id, figure.link != nullptr ? to_string(figure.link->lower) : figure.port->id};
    if (figure.watched > Duration::zero()) {
      busy.add(labels, to_seconds(figure.busy));
      watched.add(labels, to_seconds(figure.watched));
    }
    if (!figure.is_current) continue;
    const bool cpu_counts_its_port = snapshot.channel_of(*figure.port) != nullptr;
    for (const Direction direction : kDirections) {
      const Labels one_way{labels[0], labels[1], std::string(kDirectionNames.at(direction))};
      bytes.add(one_way, std::floor(figure.bytes.at(direction)));
      if (figure.source == FigureSource::kOwnCounts && figure.limit && !cpu_counts_its_port)
        histogram.add(one_way, figure.utilization.at(direction));
    }
    if (const auto rate = figure.recent_peak_bytes_per_second()) peak.add(labels, std::round(*rate));
  }
}

}  // namespace pciemon::metrics
