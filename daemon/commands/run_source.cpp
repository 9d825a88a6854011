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

std::string path_of_a_reading(std::string_view kind, TimePoint asked_at) {
  return fmt::format("{}{}", kind, asked_at.time_since_epoch().count());
}

}  // namespace

void add_run_source_flags(CLI::App& command, RunSourceOptions& options) {
  add_source_flags(command, options.source);
  add_daemon_flags(command, options.daemon, options.local);
}

RunSource::RunSource(const RunSourceOptions& options, Duration interval, bool details)
    : socket_(options.daemon.socket), details_(details) {
  config::Config config = options.source.load_config();
  if (options.daemon.address) {
    throw Error(
        fmt::format("a run changes what the daemon counts, so it is served only at the local socket, and not at {}; "
                    "on that host, leave --daemon out or name the socket's file",
                    to_string(*options.daemon.address)));
  }
  if (socket_.empty() && !options.local) socket_ = options.source.socket_of_running_daemon(config);
  if (!socket_.empty()) {
    ask_daemon_now();
    // A daemon that lacks the privilege to count has nothing that we lack.
    const bool counts = std::ranges::count(latest_.paths, FigureSource::kChannel, &analysis::Path::source) > 0;
    if (counts || options.daemon.is_given()) return;
  }
  // Each reading makes its own snapshot, so the monitor need not publish any between two.
  config.sampling.interval = 2 * interval;
  config.nvml = true;
  if (details) {
    config.sampling.ddio = config.sampling.iommu = config.sampling.latency = true;
    config.survey_interval = Monitor::kWatchPeriod / 2;
  }
  monitor_.emplace(options.source.environment(), config);
  const auto without_gpus = monitor_->last_survey();
  monitor_->find_counted_gpus();
  latest_ = run::take_reading(*(monitor_->last_survey() == without_gpus ? monitor_->snapshot() : monitor_->flush()));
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

std::optional<std::string> RunSource::get(const std::string& path) {
  std::string answer = http::get_local(socket_, path);
  const auto nanoseconds = parse_integer<std::int64_t>(answer);
  if (!nanoseconds) return answer;
  turn_ = real_clock().now() + Duration(*nanoseconds);
  return std::nullopt;
}

std::string RunSource::get_in_turn(const std::string& path) {
  for (;; std::this_thread::sleep_until(turn_)) {
    if (auto answer = get(path)) return std::move(*answer);
  }
}

run::Reading RunSource::ask_daemon_now() {
  return latest_ = reading_from_json(get_in_turn(path_of_a_reading(kUrgentReadingPath, real_clock().now())));
}

// It keeps the time at which it first asked, so that it can share the reading of any client whose turn comes sooner.
std::optional<run::Reading> RunSource::ask_daemon_for_a_step() {
  const TimePoint now = real_clock().now();
  const TimePoint asked_at = std::exchange(asked_at_, std::nullopt).value_or(now);
  if (const auto answer = now >= turn_ ? get(path_of_a_reading(kReadingPath, asked_at)) : std::nullopt)
    return latest_ = reading_from_json(*answer);
  asked_at_ = asked_at;
  if (!std::exchange(has_told_of_waiting_, true))
    tell_user("the daemon limits the CPU time that it gives to runs, so steps take longer; --local has no such limit");
  return std::nullopt;
}

run::Reading RunSource::start() {
  if (monitor_) {
    monitor_->start();
    if (details_) monitor_->wait_for_peer_traffic();
    monitor_->keep_sampling_devices();
    monitor_->prepare_for_a_run();
    return read().value();
  }
  watch();
  get_in_turn(std::string(kStartPath));
  return ask_daemon_now();
}

std::optional<run::Reading> RunSource::read() {
  if (monitor_) return run::take_reading(*monitor_->flush(), monitor_->host_name(), monitor_->simulated());
  return unless_daemon_is_away([this] { return ask_daemon_for_a_step(); });
}

std::optional<run::Reading> RunSource::read_last() {
  constexpr Duration kHarmlessWait = std::chrono::milliseconds(20);
  if (monitor_) return read();
  const TimePoint ended = turn_ = real_clock().now();
  auto reading = unless_daemon_is_away([this] { return ask_daemon_now(); });
  if (turn_ - ended > kHarmlessWait) {
    tell_user(fmt::format(
        "other clients kept the daemon busy, so the run is measured {:.2f} s beyond its end, and its means are too low",
        to_seconds(turn_ - ended)));
  }
  return reading;
}

std::optional<run::Reading> RunSource::unless_daemon_is_away(const std::function<std::optional<run::Reading>()>& ask) {
  try {
    auto reading = ask();
    daemon_is_away_ = false;
    return reading;
  } catch (const Error& error) {
    if (!std::exchange(daemon_is_away_, true))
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
    monitor_->keep_sampling_devices();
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
