#include "commands/stat.h"

#include <fmt/core.h>

#include <algorithm>

#include "host/error.h"
#include "host/units.h"
#include "logging.h"
#include "monitor.h"
#include "report_file.h"
#include "signals.h"
#include "user_command.h"

namespace pciemon::commands {
namespace {

Duration read_interval(const std::string& text) {
  const Duration interval = parse_flag_duration(text.empty() ? "1s" : text).value_or(Duration{});
  if (interval >= std::chrono::milliseconds(100) && interval <= std::chrono::minutes(1)) return interval;
  throw Error(fmt::format("--interval: expected 100ms to 1m, found '{}'", text));
}

void require_ports(const sampling::Snapshot& snapshot, const views::Filter& filter) {
  if (snapshot.traffic.empty())
    throw Error("PCIe traffic cannot be counted: " +
                (snapshot.counters_up ? "no port has a device" : snapshot.trouble));
  for (const auto& name : filter.names.empty() ? std::vector<std::string>{""} : filter.names) {
    const views::Filter one{name.empty() ? std::vector<std::string>{} : std::vector{name}, filter.socket};
    const auto matches = [&](const sampling::PortTraffic& traffic) {
      return one.matches(views::describe_port(*snapshot.machine, *traffic.port, &traffic));
    };
    if (std::ranges::none_of(snapshot.traffic, matches)) {
      throw Error(fmt::format("no counted port matches{}{}; 'pciemon topology' lists them",
                              name.empty() ? "" : " '" + printable(name) + "'",
                              filter.socket ? fmt::format(" socket {}", *filter.socket) : ""));
    }
  }
}

}  // namespace

int run_stat(const StatOptions& options) {
  config::Config config = options.source.load_config();
  config.sampling.interval = read_interval(options.interval);
  configure_logging("warn", "text");
  const bool has_command = !options.command.empty();
  // A reader that goes away ends the rows, but must not orphan a command.
  const Signals signals = has_command ? Signals{SIGINT, SIGTERM, SIGCHLD, SIGPIPE} : Signals{SIGINT, SIGTERM};
  UserCommand command(options.command);
  Monitor monitor(options.source.environment(), config);
  require_ports(*monitor.snapshot(), options.filter);
  const ReportFile out(options.output_file);
  const views::StatReport report{options.format, monitor.simulated()};
  out.write(report.header());

  monitor.start();
  auto last = monitor.flush();
  const TimePoint start = last->taken;
  views::Tally tally(last, options.filter);
  if (has_command) command.start();
  bool write_failed = false;
  const auto write = [&](const std::string& text) {
    try {
      if (!write_failed) out.write(text);
    } catch (const Error& error) {
      if (!has_command) throw;
      write_failed = true;
      std::fprintf(stderr, "pciemon: %s\n", error.what());
    }
  };
  std::optional<int> status;
  for (unsigned rows = 0; rows != options.count && !status;) {
    constexpr Duration kLateness = std::chrono::milliseconds(2);
    const Duration until_due = last->taken + config.sampling.interval - real_clock().now();
    const auto signal = signals.wait(std::clamp<Duration>(until_due + kLateness, kLateness, std::chrono::seconds(1)));
    if (has_command) {
      // The terminal sends Ctrl-C to the command too, and the command decides whether that ends it.
      if (signal == SIGTERM) command.send(SIGTERM);
      status = command.status();
    } else if (signal) {
      status = 0;
    }
    const auto snapshot = status ? monitor.flush() : monitor.snapshot();
    if (snapshot != last) {
      const auto interval = tally.add(last = snapshot);
      if (!status && (!has_command || !options.interval.empty())) write(report.interval(interval, last->taken - start));
      ++rows;
    }
    monitor.watch();
  }
  write(report.summary(tally.totals(), last->taken - start));
  return status == 0 && write_failed ? 1 : status.value_or(0);
}

}  // namespace pciemon::commands
