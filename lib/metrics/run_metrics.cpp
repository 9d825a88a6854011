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

void add_run_ports(Families& families, const std::vector<analysis::PortSummary>& ports) {
  const std::vector<std::string> names{"port", "name", "direction"};
  Family& bytes = families.declare({"pciemon_run_bytes", kGauge, names, "The port's whole traffic during the run."});
  Family& peak = families.declare({"pciemon_run_peak_bytes_per_second", kGauge, names, "Its highest sub-second rate."});
  Family& left_out = families.declare(
      {"pciemon_run_left_out_seconds", kGauge, {"port", "name"}, "The time that is missing from the port's bytes."});
  Family& faults = families.declare(
      {"pciemon_run_faults", kGauge, {"port", "name"}, "The faults of the port's links at the end of the run."});
  Family& own = families.declare({"pciemon_run_device_bytes",
                                  kGauge,
                                  {"port", "address", "name", "direction"},
                                  "A device's traffic during the run, by its own count."});
  for (const analysis::PortSummary& summary : ports) {
    const analysis::PortStatus& port = summary.port;
    if (port.is_counted) left_out.add({port.port, port.name}, to_seconds(summary.left_out));
    faults.add({port.port, port.name}, static_cast<double>(port.faults.size()));
    for (const Direction direction : kDirections) {
      const std::string way(kDirectionNames.at(direction));
      bytes.add({port.port, port.name, way}, whole_number(summary.directions.at(direction).bytes));
      peak.add({port.port, port.name, way}, whole_number(summary.directions.at(direction).peak_bytes_per_second));
      for (const analysis::DeviceStatus& device : port.device_rows) {
        if (const auto moved = summary.own.find(device.address); moved != summary.own.end())
          own.add({port.port, device.address, device.name, way}, whole_number(moved->second.at(direction).amount));
      }
    }
  }
}

void add_run_host(Families& families, const analysis::HostFigures& host) {
  Family& dram = families.declare(
      {"pciemon_run_dram_bytes_per_second", kGauge, {"place", "access"}, "A socket's mean memory traffic."});
  Family& remote = families.declare(
      {"pciemon_run_remote_io_ratio", kGauge, {"place"}, "The share of a socket's I/O that went to remote memory."});
  for (const analysis::SocketFigures& socket : host.sockets) {
    dram.add({socket.place, "read"}, whole_number(socket.dram_read));
    dram.add({socket.place, "write"}, whole_number(socket.dram_write));
    remote.add({socket.place}, socket.remote_share);
  }
}

}  // namespace

bool can_be_user_label(const std::string& name) {
  static const std::set<std::string> taken{"port", "name", "direction", "address", "place", "access", "simulated"};
  const auto is_allowed = [](unsigned char c) { return c < 0x80 && (std::isalnum(c) != 0 || c == '_'); };
  return std::ranges::all_of(name, is_allowed) && name.find_first_not_of("0123456789") == 0 &&
         !name.starts_with("__") && !taken.contains(name);
}

std::string render_run(const analysis::Tally& tally, const UserLabels& labels) {
  std::vector<prometheus::MetricFamily> families =
      Collector([&](Families& all) {
        all.declare({"pciemon_run_seconds", kGauge, {"simulated"}, "How long the run took."})
            .add({flag_label(tally.last().simulated)}, to_seconds(tally.elapsed()));
        add_run_ports(all, tally.totals());
        add_run_host(all, tally.host_totals());
      }).Collect();
  for (prometheus::MetricFamily& family : families) {
    for (prometheus::ClientMetric& series : family.metric) {
      for (const auto& [name, value] : labels) series.label.push_back({name, value});
    }
  }
  std::ostringstream text;
  prometheus::TextSerializer().Serialize(text, families);
  return std::move(text).str();
}

}  // namespace pciemon::metrics
