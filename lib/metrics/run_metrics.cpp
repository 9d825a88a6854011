#include "metrics/run_metrics.h"

#include <prometheus/text_serializer.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>
#include <sstream>

#include "metrics/collector.h"

namespace pciemon::metrics {
namespace {

std::optional<double> whole_number(std::optional<double> value) {
  return value ? std::optional(std::round(*value)) : std::nullopt;
}

void add_run_ports(Families& families, const std::vector<run::PortTotals>& ports) {
  const Labels names{"port", "name", "direction"};
  Family& bytes = families.gauge("pciemon_run_bytes", names,
                                 "The port's whole traffic during the run, unless another port's series includes it.");
  Family& peak = families.gauge("pciemon_run_peak_bytes_per_second", names, "Its highest sub-second rate.");
  Family& left_out = families.gauge("pciemon_run_left_out_seconds", {"port", "name"},
                                    "The time that is missing from the port's bytes.");
  Family& faults =
      families.gauge("pciemon_run_faults", {"port", "name"}, "The faults of the port's links at the end of the run.");
  Family& own = families.gauge("pciemon_run_device_bytes", {"port", "address", "name", "direction"},
                               "A device's traffic during the run, by its own count.");
  Family& info = families.gauge("pciemon_run_port_info", {"port", "name", "source", "trust", "included_in"},
                                "Where the port's figure comes from, and how far it is trusted.");
  for (const run::PortTotals& totals : ports) {
    const analysis::Path& path = totals.path;
    info.add({path.port(), path.name(), std::string(to_string(path.source)),
              std::string(path.trust ? to_string(*path.trust) : ""), path.included_in},
             1);
    left_out.add({path.port(), path.name()}, to_seconds(totals.left_out()));
    faults.add({path.port(), path.name()}, static_cast<double>(path.link_fault_texts().size()));
    for (const Direction direction : kDirections) {
      const Labels labels{path.port(), path.name(), std::string(kDirectionNames.at(direction))};
      const run::Row::OneWay& way = totals.figure.directions.at(direction);
      if (path.included_in.empty()) bytes.add(labels, whole_number(way.bytes));
      peak.add(labels, whole_number(way.peak_bytes_per_second));
      for (const run::Row& device : totals.devices)
        own.add({path.port(), device.address, device.name, labels.back()},
                whole_number(device.directions.at(direction).bytes));
    }
  }
}

void add_run_host(Families& families, const run::HostFigures& host) {
  Family& dram =
      families.gauge("pciemon_run_dram_bytes_per_second", {"place", "access"}, "A socket's mean memory traffic.");
  Family& remote = families.gauge("pciemon_run_remote_io_ratio", {"place"},
                                  "The share of a socket's or stack's I/O that went to remote memory.");
  for (const run::SocketFigures& socket : host.sockets) {
    dram.add({socket.place, "read"}, whole_number(socket.dram_read));
    dram.add({socket.place, "write"}, whole_number(socket.dram_write));
    remote.add({socket.place}, socket.remote_share);
  }
  for (const run::StackFigures& stack : host.stacks) remote.add({stack.place}, stack.remote_share);
}

}  // namespace

bool can_be_user_label(const std::string& name) {
  static const std::set<std::string> taken{"port", "name", "direction", "address", "place", "access", "simulated"};
  const auto is_allowed = [](unsigned char c) { return c < 0x80 && (std::isalnum(c) != 0 || c == '_'); };
  return std::ranges::all_of(name, is_allowed) && name.find_first_not_of("0123456789") == 0 &&
         !name.starts_with("__") && !taken.contains(name);
}

std::string render_run(const run::Tally& tally, const UserLabels& labels) {
  Families all;
  all.gauge("pciemon_run_seconds", {"simulated"}, "How long the run took.")
      .add({flag_label(tally.last().simulated)}, to_seconds(tally.elapsed()));
  const run::Totals totals = tally.totals();
  add_run_ports(all, totals.ports);
  add_run_host(all, totals.host);
  std::vector<prometheus::MetricFamily> families = std::move(all).build();
  for (prometheus::MetricFamily& family : families) {
    for (prometheus::ClientMetric& series : family.metric) {
      for (const auto& [name, value] : labels) {
        // A user may call a label "source" or "trust", as the info series does.
        if (std::ranges::count(series.label, name, &prometheus::ClientMetric::Label::name) == 0)
          series.label.push_back({name, value});
      }
    }
  }
  std::ostringstream text;
  prometheus::TextSerializer().Serialize(text, families);
  return std::move(text).str();
}

}  // namespace pciemon::metrics
