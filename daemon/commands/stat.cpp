#include "commands/commands.h"
#include "commands/run_source.h"
#include "metrics/run_metrics.h"
#include "runtime/logging.h"
#include "runtime/report_file.h"
#include "runtime/user_command.h"
#include "views/stat_report.h"

namespace pciemon::commands {
namespace {

struct StatOptions {
  SourceOptions source;
  DaemonPlace daemon;
  std::optional<Duration> interval;  ///< With a command, rows are printed only if this is given.
  std::optional<unsigned> count;
  views::StatReport report;
  bool prometheus = false;
  metrics::UserLabels labels;
  bool details = false;
  analysis::Filter filter;
  std::string output_file;
  Words command;
};

std::optional<Duration> parse_stat_interval(std::string_view text) {
  const auto interval = parse_flag_duration(text);
  return interval >= std::chrono::milliseconds(100) && interval <= std::chrono::minutes(1) ? interval : std::nullopt;
}

void add_user_label(const std::string& text, metrics::UserLabels& labels) {
  const auto equals = text.find('=');
  const std::string name = text.substr(0, equals);
  if (equals == std::string::npos || !metrics::can_be_user_label(name)) {
    throw CLI::ValidationError(
        "--label", fmt::format("expected NAME=VALUE with a name of letters, digits and _ that the series do not have "
                               "already, found '{}'",
                               printable(text)));
  }
  labels[name] = printable(text.substr(equals + 1));
}

int run_stat(const StatOptions& options) {
  if (const auto status = refusal_of(options.command)) return *status;
  const bool has_command = !options.command.empty();
  const Duration interval = options.interval.value_or(std::chrono::seconds(1));
  configure_logging("warn", "text");
  EventLoop loop =
      has_command ? EventLoop{SIGINT, SIGTERM, SIGHUP, SIGCHLD, SIGPIPE} : EventLoop{SIGINT, SIGTERM, SIGHUP};
  RunSource source(options.source, options.daemon, interval, options.details);
  source.require_ports(options.filter);
  if (options.prometheus) require_place_for(options.output_file);
  RunReportFile output(ReportFile(options.prometheus ? "" : options.output_file), has_command);

  run::Tally tally(source.start(), options.filter);
  views::StatReport report = options.report;
  report.simulated = tally.last().simulated;
  report.has_one_interval = options.count == 1;
  if (!options.prometheus) output.write(report.header(tally));
  const bool prints_rows = !options.prometheus && (!has_command || options.interval);
  unsigned rows = 0;
  loop.every(Monitor::kWatchPeriod, [&] { source.watch(); });
  loop.every(interval, [&] {
    auto reading = source.read();
    if (!reading && !source.is_daemon_away()) return;  // the interval goes on until the daemon has time
    if (reading) {
      const run::Totals totals = tally.add(std::move(*reading));
      if (prints_rows) output.write(report.interval(totals, tally));
    }
    if (++rows == options.count) loop.stop();
  });
  const int status = run_command_or_until_stopped(loop, options.command).value_or(0);
  if (auto reading = rows != options.count ? source.read_last() : std::nullopt) tally.add(std::move(*reading));
  if (auto gap = source.gap_at_the_end()) tally.add(std::move(*gap));

  if (options.prometheus) save_file(options.output_file, metrics::render_run(tally, options.labels));
  if (!options.prometheus) output.write(report.summary(tally));
  return output.finish() || status != 0 ? status : 1;
}

}  // namespace

void add_stat(CLI::App& app, const Words& user_command, int& status) {
  const auto options = std::make_shared<StatOptions>();
  options->command = user_command;
  auto* command =
      app.add_subcommand("stat", "Print each port's traffic at an interval, or its totals while a command runs");
  add_source_flags(*command, options->source);
  add_daemon_flags(*command, options->daemon);
  add_filter_flags(*command, options->filter);
  add_parsed_flag(*command, "--interval", options->interval, parse_stat_interval, "a time from 100ms to 1m",
                  "Print rows this often, such as 500ms (default: 1s, or no rows with a command)")
      ->type_name("TIME");
  command->add_option("--count", options->count, "Stop after this many intervals (default: run until Ctrl-C)")
      ->type_name("NUMBER")
      ->transform(in_decimal)
      ->check(CLI::Validator(CLI::PositiveNumber).description(""))
      ->each([options](const std::string& /*count*/) {
        if (!options->command.empty()) throw CLI::ValidationError("a command decides when the run ends");
      });
  auto* csv = command->add_flag_callback(
      "--csv", [options] { options->report.format = views::Format::kCsv; }, "Print CSV instead of a table");
  auto* json = command
                   ->add_flag_callback(
                       "--json", [options] { options->report.format = views::Format::kJson; },
                       "Print one JSON object on each line instead of a table")
                   ->excludes(csv);
  auto* prometheus =
      command
          ->add_flag("--prometheus", options->prometheus, "Print only the totals, for a Pushgateway or node_exporter")
          ->excludes(csv, json);
  const auto add_labels = [options](const Words& texts) {
    for (const std::string& text : texts) add_user_label(text, options->labels);
  };
  command->add_option_function<Words>("--label", add_labels, "Give each of those series this label; can be repeated")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false)
      ->needs(prometheus);
  add_row_flags(*command, options->report.device_rows);
  command->add_flag("--legend", options->report.has_legend, "Explain the columns first");
  command->add_flag("--histogram", options->report.has_histogram, "End with the share of the time at each utilisation");
  command->add_flag("--details", options->details, "Also count cache misses, remote memory and the IOMMU");
  command
      ->add_option("-o,--output", options->output_file,
                   "Write the report to this file, apart from the command's own output")
      ->type_name("FILE");
  describe_user_command(*command, "After --, a command to run. The totals are the ports' whole traffic while it runs.");
  command->footer(
      "A row is one PCIe port. TO MB/s is data that goes to its devices (a disk write, a NIC transmit), and\n"
      "FROM MB/s is data that comes from them. USE is that rate as a share of the link's capacity. A row\n"
      "marked \"own\" comes from the drivers' own counts, which need neither counters nor root. Beside\n"
      "a running daemon, nothing needs root. Examples:\n"
      "    pciemon stat --interval 500ms --device nvme0\n"
      "    pciemon stat --csv --output run.csv -- fio job.fio");
  command->callback([options, &status] { status = run_stat(*options); });
}

}  // namespace pciemon::commands
