#include <fmt/format.h>

#include <csignal>

#include "commands/commands.h"
#include "commands/run_source.h"
#include "host/error.h"
#include "host/system.h"
#include "runtime/cpu_sampler.h"
#include "runtime/logging.h"
#include "runtime/report_file.h"
#include "runtime/user_command.h"

namespace pciemon::commands {
namespace {

constexpr Duration kRecordingStep = std::chrono::milliseconds(100);

struct RecordOptions {
  SourceOptions source;
  DaemonPlace daemon;
  std::string output_file = "run.pciemon";
  std::optional<Duration> duration;
  bool without_samples = false;
  Words command;
};

// As it could be typed again.
std::string command_text(Words words) {
  constexpr std::string_view kSpecial = " \t\n\"'\\$`*?[]{}()<>|&;#~!";
  for (std::string& word : words) {
    if (!word.empty() && word.find_first_of(kSpecial) == std::string::npos) continue;
    std::string quoted = "'";
    for (const char c : word) quoted += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
    word = quoted + "'";
  }
  return join(words, " ");
}

// Sampling every CPU takes privilege. Without it, the command's own processes may still be sampled.
// Returns what the recording should say about that.
std::string start_sampling(std::optional<CpuSampler>& sampler, bool has_command) {
  try {
    sampler.emplace(CpuSampler::Scope::kAllCpus);
    return {};
  } catch (const Error& error) {
    if (!has_command) return fmt::format("The CPUs were not sampled, because {}", error.what());
  }
  try {
    sampler.emplace(CpuSampler::Scope::kOwnChildren);
    return "Only the command's own processes were sampled. Root can sample every CPU.";
  } catch (const Error& error) {
    return fmt::format("The CPUs were not sampled, because {}", error.what());
  }
}

// In the demo, card4 gets a batch every five seconds. In between, its job waits for its data loader.
std::vector<record::CpuSample> simulated_samples(const run::Reading& reading, double& bytes_fed) {
  const auto fed = reading.totals.find({run::SeriesKind::kTraffic, "0000:50:01.0", kToDevice});
  const double bytes = fed != reading.totals.end() ? fed->second.amount : 0;
  if (bytes - std::exchange(bytes_fed, bytes) > 100e6)
    return {{reading.taken, 0, {"copy_batch_to_gpu", "simulated-trainer"}}};
  return {{reading.taken, 0, {"decode_jpeg", "simulated-loader"}}};
}

int run_record(const RecordOptions& options) {
  if (const auto status = refusal_of(options.command)) return *status;
  const bool has_command = !options.command.empty();
  configure_logging("warn", "text");
  EventLoop loop{SIGINT, SIGTERM, SIGHUP, SIGCHLD, SIGPIPE, SIGXFSZ};
  RunSource source(options.source, options.daemon, kRecordingStep, true);
  source.require_ports({});
  RunReportFile file(ReportFile(options.output_file, Readers::kOwner), has_command);

  std::optional<CpuSampler> sampler;
  const bool wants_samples = !options.without_samples && options.source.demo.empty();
  const std::string about_samples = wants_samples ? start_sampling(sampler, has_command) : "";
  const run::Reading start = source.start();
  record::RecordingWriter writer(
      [&](std::string_view lines) { file.write(lines); },
      {start.host, start.processor, utc_time_now(), command_text(options.command), start.simulated}, start);
  if (!about_samples.empty()) {
    writer.remark(about_samples);
    tell_user(about_samples);
  }
  if (!start.rounding.empty()) writer.remark(start.rounding);

  double bytes_fed = 0;
  const auto take_step = [&](std::optional<run::Reading> reading) {
    if (reading && !options.source.demo.empty() && !options.without_samples)
      writer.add(simulated_samples(*reading, bytes_fed));
    if (reading) writer.add(std::move(*reading));
    if (sampler) writer.add(sampler->take());
    if (!sampler || !sampler->has_ended()) return;
    sampler.reset();
    writer.remark(fmt::format("perf ended after {:.1f} s, so there are no samples of the CPUs from then on.",
                              to_seconds(real_clock().now() - start.taken)));
  };
  loop.every(kRecordingStep, [&] { take_step(source.read()); });
  loop.every(Monitor::kWatchPeriod, [&] { source.watch(); });
  if (options.duration) loop.every(*options.duration, [&] { loop.stop(); });
  const std::optional<int> status = run_command_or_until_stopped(loop, options.command);
  take_step(source.read_last());
  if (auto gap = source.gap_at_the_end()) writer.add(std::move(*gap));
  if (sampler) writer.add(sampler->finish());
  writer.finish(status);
  const auto name = file.finish();
  if (!name) return status > 0 ? *status : 1;
  tell_user(fmt::format("recorded; see 'pciemon report {}'", command_text({*name})));
  return status.value_or(0);
}

}  // namespace

void add_record(CLI::App& app, const Words& user_command, int& status) {
  const auto options = std::make_shared<RecordOptions>();
  options->command = user_command;
  auto* command = app.add_subcommand("record", "Record a timeline of a run, for 'pciemon report'");
  add_source_flags(*command, options->source);
  add_daemon_flags(*command, options->daemon);
  command->add_option("-o,--output", options->output_file, "Write the recording to this file (default: run.pciemon)")
      ->type_name("FILE");
  add_duration_flag(*command, "--duration", options->duration,
                    "Without a command, stop after this long (default: at Ctrl-C)")
      ->each([options](const std::string& /*time*/) {
        if (!options->command.empty()) throw CLI::ValidationError("a command decides when the run ends");
      });
  command->add_flag("--no-samples", options->without_samples,
                    "Do not sample what the CPUs run, even if perf is installed");
  describe_user_command(*command, "After --, a command to run. The recording has all traffic while it runs.");
  command->footer(
      "Beside a running daemon this needs no privilege. The command's exit status is passed on. Example:\n"
      "    pciemon record -o run.pciemon -- fio job.fio");
  command->callback([options, &status] { status = run_record(*options); });
}

}  // namespace pciemon::commands
