#include <algorithm>

#include "commands/commands.h"
#include "commands/shared_flags.h"
#include "host/error.h"
#include "runtime/logging.h"
#include "runtime/monitor.h"
#include "runtime/report_file.h"
#include "runtime/user_command.h"
#include "views/stat_report.h"

namespace pciemon::commands {
namespace {

struct StatOptions {
  SourceOptions source;
  std::optional<Duration> interval;  ///< With a command, rows are printed only if this is given.
  std::optional<unsigned> count;
  views::Format format = views::Format::kText;
  analysis::Filter filter;
  std::string output_file;
  Words command;
};

std::optional<Duration> parse_stat_interval(std::string_view text) {
  const auto interval = parse_flag_duration(text);
  return interval >= std::chrono::milliseconds(100) && interval <= std::chrono::minutes(1) ? interval : std::nullopt;
}

void require_ports(const Snapshot& snapshot, const analysis::Filter& filter) {
  std::vector<analysis::PortStatus> ports = analysis::describe(snapshot, false).ports;
  std::erase_if(ports, [](const analysis::PortStatus& port) { return !port.is_counted && port.device_rows.empty(); });
  if (ports.empty())
    throw Error("PCIe traffic cannot be counted: " +
                (snapshot.counters_up() ? "no port has a device" : to_string(snapshot.problems)));
  for (const auto& name : filter.names.empty() ? std::vector<std::string>{""} : filter.names) {
    const analysis::Filter one{name.empty() ? std::vector<std::string>{} : std::vector{name}, filter.socket};
    if (std::ranges::none_of(ports, [&](const analysis::PortStatus& port) { return one.matches(port); })) {
      throw Error(fmt::format("no counted port matches{}{}; 'pciemon topology' lists them",
                              name.empty() ? "" : " '" + printable(name) + "'",
                              filter.socket ? fmt::format(" socket {}", *filter.socket) : ""));
    }
  }
}

// The report's file. A reader that goes away ends the report, but must not orphan the user's command.
class StatOutput {
 public:
  explicit StatOutput(const StatOptions& options)
      : file_(options.output_file), has_command_(!options.command.empty()) {}

  void write(const std::string& text) {
    try {
      if (!failed_) file_.write(text);
    } catch (const Error& error) {
      if (!has_command_) throw;
      failed_ = true;
      fmt::print(stderr, "pciemon: {}\n", error.what());
    }
  }

  [[nodiscard]] bool failed() const { return failed_; }

 private:
  ReportFile file_;
  bool has_command_;
  bool failed_ = false;
};

int run_stat(const StatOptions& options) {
  const bool has_command = !options.command.empty();
  const Duration interval = options.interval.value_or(std::chrono::seconds(1));
  configure_logging("warn", "text");
  EventLoop loop = has_command ? EventLoop{SIGINT, SIGTERM, SIGCHLD, SIGPIPE} : EventLoop{SIGINT, SIGTERM};
  config::Config config = options.source.load_config();
  // Each row asks for its own snapshot, so the monitor need not publish any between two rows.
  config.sampling.interval = 2 * interval;
  Monitor monitor(options.source.environment(), config);
  require_ports(*monitor.snapshot(), options.filter);
  StatOutput output(options);
  const views::StatReport report{options.format, monitor.simulated()};
  output.write(report.header());

  monitor.start();
  analysis::Tally tally(monitor.flush(), options.filter);
  unsigned rows = 0;
  loop.every(Monitor::kWatchPeriod, [&] { monitor.watch(); });
  loop.every(interval, [&] {
    const auto ports = tally.add(monitor.flush());
    if (!has_command || options.interval) output.write(report.interval(ports, tally.elapsed()));
    if (++rows == options.count) loop.stop();
  });
  int status = 0;
  if (has_command) {
    status = run_user_command(loop, options.command);
  } else {
    for (const int signal : {SIGINT, SIGTERM}) loop.on_signal(signal, [&] { loop.stop(); });
    loop.run();
  }
  if (rows != options.count) tally.add(monitor.flush());
  output.write(report.summary(tally.totals(), tally.elapsed()));
  return status == 0 && output.failed() ? 1 : status;
}

}  // namespace

void add_stat(CLI::App& app, const Words& user_command, int& status) {
  const auto options = std::make_shared<StatOptions>();
  options->command = user_command;
  auto* command =
      app.add_subcommand("stat", "Print each port's traffic at an interval, or its totals while a command runs");
  add_source_flags(*command, options->source);
  add_filter_flags(*command, options->filter);
  add_parsed_flag(*command, "--interval", options->interval, parse_stat_interval, "a time from 100ms to 1m",
                  "Print rows this often, such as 500ms (default: 1s, or no rows with a command)")
      ->type_name("TIME");
  command->add_option("--count", options->count, "Stop after this many intervals (default: run until Ctrl-C)")
      ->type_name("NUMBER")
      ->check(CLI::Validator(CLI::PositiveNumber).description(""))
      ->each([options](const std::string& /*count*/) {
        if (!options->command.empty()) throw CLI::ValidationError("a command decides when the run ends");
      });
  auto* csv = command->add_flag_callback(
      "--csv", [options] { options->format = views::Format::kCsv; }, "Print CSV instead of a table");
  command
      ->add_flag_callback(
          "--json", [options] { options->format = views::Format::kJson; },
          "Print one JSON object on each line instead of a table")
      ->excludes(csv);
  command
      ->add_option("--output", options->output_file,
                   "Write the report to this file, apart from the command's own output")
      ->type_name("FILE");
  describe_user_command(*command, "After --, a command to run. The totals are the ports' whole traffic while it runs.");
  command->footer(
      "A row is one PCIe port. TO MB/s is data that goes to its devices (a disk write, a NIC transmit), and\n"
      "FROM MB/s is data that comes from them. USE is that rate as a share of the link's capacity. A row\n"
      "marked \"own\" is one device, by its driver's own count, which needs neither a Xeon nor root. Examples:\n"
      "    sudo pciemon stat --interval 500ms --device nvme0\n"
      "    sudo pciemon stat --csv --output run.csv -- fio job.fio");
  command->callback([options, &status] { status = run_stat(*options); });
}

}  // namespace pciemon::commands
