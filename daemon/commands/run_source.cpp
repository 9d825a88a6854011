#include "commands/run_source.h"

#include <fmt/format.h>

#include "host/error.h"
#include "http/client.h"
#include "runtime/report_file.h"
#include "views/reading_json.h"

namespace pciemon::commands {
namespace {

bool has_figures(const analysis::PortReading& port) { return port.traffic || !port.status.device_rows.empty(); }

}  // namespace

void add_run_source_flags(CLI::App& command, RunSourceOptions& options) {
  add_source_flags(command, options.source);
  auto* daemon = command.add_option("--daemon", options.daemon_socket,
                                    "Read from the daemon with this local socket (default: this host's, if it runs)");
  daemon->type_name("FILE")->excludes("--demo", "--capture");
  command.add_flag("--local", options.local, "Count without the daemon, which needs root")->excludes(daemon);
}

RunSource::RunSource(const RunSourceOptions& options, Duration interval, bool details)
    : socket_(options.daemon_socket), details_(details) {
  config::Config config = options.source.load_config();
  if (socket_.empty() && !options.local) socket_ = options.source.socket_of_running_daemon(config);
  if (!socket_.empty()) {
    ask_daemon();
    // A daemon that lacks the privilege to count has nothing that we lack.
    const auto is_counted = [](const analysis::PortReading& port) { return port.traffic.has_value(); };
    if (!options.daemon_socket.empty() || std::ranges::any_of(latest_.ports, is_counted)) return;
  }
  // Each reading makes its own snapshot, so the monitor need not publish any between two.
  config.sampling.interval = 2 * interval;
  if (details) {
    config.sampling.ddio = config.sampling.iommu = true;
    config.survey_interval = Monitor::kWatchPeriod / 2;
  }
  monitor_.emplace(options.source.environment(), config);
  latest_ = analysis::take_reading(*monitor_->snapshot());
}

void RunSource::require_ports(const analysis::Filter& filter) const {
  if (std::ranges::none_of(latest_.ports, has_figures))
    throw Error("PCIe traffic cannot be counted: " +
                (latest_.trouble.empty() ? "no port has a device" : latest_.trouble));
  for (const auto& name : filter.names.empty() ? std::vector<std::string>{""} : filter.names) {
    const analysis::Filter one{name.empty() ? std::vector<std::string>{} : std::vector{name}, filter.socket};
    const auto is_wanted = [&](const analysis::PortReading& port) {
      return has_figures(port) && one.matches(port.status);
    };
    if (std::ranges::none_of(latest_.ports, is_wanted)) {
      throw Error(fmt::format("no counted port matches{}{}; 'pciemon topology' lists them",
                              name.empty() ? "" : " '" + printable(name) + "'",
                              filter.socket ? fmt::format(" socket {}", *filter.socket) : ""));
    }
  }
}

analysis::Reading RunSource::ask_daemon() {
  const std::string path = fmt::format("{}{}", views::kReadingPath, latest_.taken.time_since_epoch().count());
  latest_ = views::reading_from_json(http::get_local(socket_, path));
  return latest_;
}

analysis::Reading RunSource::start() {
  if (monitor_) {
    monitor_->start();
    return read().value();
  }
  watch();
  http::get_local(socket_, views::kStartPath);
  return ask_daemon();
}

std::optional<analysis::Reading> RunSource::read() {
  if (monitor_) return analysis::take_reading(*monitor_->flush(), monitor_->host_name(), monitor_->simulated());
  try {
    analysis::Reading reading = ask_daemon();
    daemon_is_away_ = false;
    return reading;
  } catch (const Error& error) {
    if (!std::exchange(daemon_is_away_, true))
      tell_user(fmt::format("{}; until it answers, the run is not measured", error.what()));
    return std::nullopt;
  }
}

std::optional<analysis::Reading> RunSource::gap_at_the_end() const {
  if (!daemon_is_away_) return std::nullopt;
  analysis::Reading as_after_a_restart = latest_;
  as_after_a_restart.taken = as_after_a_restart.counting_since = real_clock().now();
  return as_after_a_restart;
}

void RunSource::watch() {
  if (monitor_) return monitor_->watch();
  try {
    if (details_) http::get_local(socket_, views::kDetailsPath);
  } catch (const Error&) {
    return;  // the next reading says so
  }
}

}  // namespace pciemon::commands
