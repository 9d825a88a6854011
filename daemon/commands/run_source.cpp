#include "commands/run_source.h"

#include <fmt/format.h>

#include <thread>
#include <utility>

#include "host/error.h"
#include "http/client.h"
#include "runtime/reading_json.h"
#include "runtime/report_file.h"

namespace pciemon::commands {
namespace {

// Asks again and again while the daemon has no time.
void ask_until(TimePoint deadline, const std::function<void()>& ask) {
  for (; real_clock().now() < deadline; std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
    try {
      return ask();
    } catch (const Error& error) {
      if (error.error_number() != EBUSY) throw;
    }
  }
}

}  // namespace

RunSource::RunSource(const SourceOptions& source, const DaemonPlace& daemon, Duration interval, bool details)
    : socket_(daemon.socket), details_(details) {
  config::Config config = source.load_config();
  if (daemon.address) {
    throw Error(
        fmt::format("a run changes what the daemon counts, so it is served only at the local socket, and not at {}; "
                    "on that host, leave --daemon out or name the socket's file",
                    to_string(*daemon.address)));
  }
  if (socket_.empty() && !daemon.local) socket_ = source.socket_of_running_daemon(config);
  if (!socket_.empty()) {
    try {
      ask_daemon_now();
    } catch (const Error& error) {
      if (daemon.is_given() || error.error_number() != EACCES) throw;
      tell_user(fmt::format("{} Counting without it.", error.what()));
    }
    // A daemon that lacks the privilege to count has nothing that we lack.
    const bool counts = std::ranges::count(latest_.paths, FigureSource::kChannel, &analysis::Path::source) > 0;
    if (counts || daemon.is_given()) return;
  }
  // Each reading makes its own snapshot, so the monitor need not publish any between two.
  config.sampling.interval = 2 * interval;
  config.nvml = true;
  if (details) {
    config.sampling.ddio = config.sampling.iommu = config.sampling.latency = true;
    config.survey_interval = Monitor::kWatchPeriod / 2;
  }
  monitor_.emplace(source.environment(), config);
  monitor_->find_counted_gpus();
  latest_ = run::take_reading(*monitor_->snapshot());
}

void RunSource::require_ports(const analysis::Filter& filter) const {
  if (std::ranges::none_of(latest_.paths, &analysis::Path::has_figures))
    throw Error("PCIe traffic cannot be counted: " +
                (latest_.trouble.empty() ? "no port has a device" : latest_.trouble));
  for (const auto& name : filter.names.empty() ? std::vector<std::string>{""} : filter.names) {
    const analysis::Filter one{name.empty() ? std::vector<std::string>{} : std::vector{name}, filter.socket};
    const auto is_wanted = [&](const analysis::Path& path) { return path.has_figures() && one.matches(path.names); };
    if (std::ranges::none_of(latest_.paths, is_wanted)) {
      throw Error(fmt::format("no counted port matches{}{}; 'pciemon topology' lists them",
                              name.empty() ? "" : " '" + printable(name) + "'",
                              filter.socket ? fmt::format(" socket {}", *filter.socket) : ""));
    }
  }
}

run::Reading RunSource::ask_daemon(std::string_view path, TimePoint later_than) {
  return latest_ = reading_from_json(
             http::get_local(socket_, fmt::format("{}{}", path, later_than.time_since_epoch().count())));
}

run::Reading RunSource::ask_daemon_now() {
  ask_until(TimePoint::max(), [this, now = real_clock().now()] { ask_daemon(kUrgentReadingPath, now); });
  return latest_;
}

run::Reading RunSource::start() {
  if (monitor_) {
    monitor_->start();
    if (details_) monitor_->wait_for_peer_traffic();
    monitor_->sampling().keep_sampling_devices();
    monitor_->sampling().prepare_for_a_run();
    return read().value();
  }
  watch();
  // Only a run of less than a second needs the counters to be ready for it.
  ask_until(real_clock().now() + Monitor::kWatchPeriod, [this] { http::get_local(socket_, kStartPath); });
  started_ = ask_daemon_now().taken;
  return latest_;
}

std::optional<run::Reading> RunSource::read() {
  if (monitor_) return run::take_reading(*monitor_->sampling().flush(), monitor_->host_name(), monitor_->simulated());
  return unless_daemon_is_away([this] { return ask_daemon(kReadingPath, latest_.taken); });
}

std::optional<run::Reading> RunSource::read_last() {
  constexpr Duration kHarmlessWait = std::chrono::milliseconds(20);
  if (monitor_) return read();
  const TimePoint ended = real_clock().now();
  auto reading = unless_daemon_is_away([this] { return ask_daemon_now(); });
  if (reading && reading->taken - ended > std::max(kHarmlessWait, (ended - started_) / 10)) {
    tell_user(
        fmt::format("the daemon was busy, so the run is measured {:.2f} s beyond its end, and its means are too low",
                    to_seconds(reading->taken - ended)));
  }
  return reading;
}

std::optional<run::Reading> RunSource::unless_daemon_is_away(const std::function<run::Reading()>& ask) {
  try {
    run::Reading reading = ask();
    daemon_is_away_ = false;
    return reading;
  } catch (const Error& error) {
    const bool is_busy = error.error_number() == EBUSY;
    if (is_busy && !std::exchange(has_told_of_waiting_, true))
      tell_user(
          "the daemon limits the CPU time that it gives to runs, so steps take longer; --local has no such limit");
    if (!std::exchange(daemon_is_away_, !is_busy) && !is_busy)
      tell_user(fmt::format("{}; until it answers, the run is not measured", error.what()));
    return std::nullopt;
  }
}

std::optional<run::Reading> RunSource::gap_at_the_end() const {
  if (!daemon_is_away_) return std::nullopt;
  run::Reading as_after_a_restart = latest_;
  as_after_a_restart.taken = as_after_a_restart.counting_since = real_clock().now();
  return as_after_a_restart;
}

void RunSource::watch() {
  if (monitor_) {
    monitor_->sampling().keep_sampling_devices();
    return monitor_->watch();
  }
  try {
    http::get_local(socket_, kPeaksPath);
    if (details_) http::get_local(socket_, kDetailsPath);
  } catch (const Error&) {
    return;  // the next reading says so
  }
}

}  // namespace pciemon::commands
