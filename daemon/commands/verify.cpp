#include <fmt/format.h>

#include <thread>

#include "commands/commands.h"
#include "commands/known_loads.h"
#include "commands/shared_flags.h"
#include "host/error.h"
#include "host/subprocess.h"
#include "host/whole_file.h"
#include "record/proof_file.h"
#include "runtime/logging.h"
#include "runtime/report_file.h"
#include "serve/privilege.h"
#include "views/verify_report.h"

namespace pciemon::commands {
namespace {

constexpr int kExitRefuted = 1;

struct VerifyOptions {
  SourceOptions source;
  std::string scratch_folder;
  std::string report_file;
  bool if_needed = false;
  bool exit_zero = false;
  bool all_rows = false;
  bool json = false;
  Words command;
};

// The user's command starts once the other loads are done, since it would disturb them.
std::vector<verify::Trial> run_loads(const VerifyOptions& options, const Environment& environment,
                                     const Machine& machine, verify::Gauges& gauges,
                                     const std::vector<verify::Load>& loads) {
  OwnTotals own_totals(*environment.sysfs);
  const auto gpu_counts = environment.gpu_counts();
  own_totals.read_gpus_from(*gpu_counts, machine);
  std::optional<Subprocess> command;
  const auto on_start = [&](const verify::Trial& trial) {
    if (::isatty(STDERR_FILENO) == 1) fmt::print(stderr, "\r\x1b[K{}\r", trial.subject);
    if (trial.kind != verify::LoadKind::kFoundTraffic || options.command.empty() || command) return;
    command.emplace(options.command, Subprocess::Options{.output = STDERR_FILENO});
    std::this_thread::sleep_for(std::chrono::seconds(1));  // for it to connect and get up to speed
  };
  const auto sleep = [](Duration time) { std::this_thread::sleep_for(time); };
  auto trials = run_trials(machine, loads, {gauges, real_clock(), sleep, std::ref(own_totals), on_start});
  if (!options.command.empty() && !command) tell_user("the command was not started, since no port needed its traffic");
  if (const auto ended = command ? command->status() : std::nullopt; ended && ended->as_in_a_shell() != 0)
    tell_user(fmt::format("the command ended with status {}", ended->as_in_a_shell()));
  return trials;
}

int report(const VerifyOptions& options, const Machine& machine, const verify::Findings& findings) {
  ReportFile("").write(options.json ? views::verify_json(findings)
                                    : views::verify_text(machine, findings, options.all_rows));
  return findings.has_unmended_claim() ? kExitRefuted : 0;
}

int verify_this_machine(const VerifyOptions& options, Environment environment, const Machine& machine) {
  record::ProofFile file(environment.state_folder, *environment.sysfs, *environment.procfs);
  try {
    file.read_if_changed(machine);
  } catch (const Error& error) {
    tell_user(fmt::format("{}; it is now {}", error.what(), set_aside(file.path())));
  }
  const auto gauges = environment.gauges(machine);
  std::vector<verify::Load> loads = known_loads(*environment.sysfs, machine, *gauges, options.scratch_folder);
  const bool has_run_before = options.if_needed && file.is_of_this_hardware();
  std::erase_if(loads, [&](const verify::Load& load) {
    return has_run_before &&
           !(load.prepare && load.trial.device && machine.proofs.to_try_again.contains(*load.trial.device));
  });
  if (has_run_before && loads.empty()) {
    tell_user("this hardware has been verified with this kernel");
    return 0;
  }
  require_place_for(options.report_file);
  if (::geteuid() != 0) throw Error("reading the drives and the counters takes root; run this with sudo");
  const std::vector<verify::Trial> trials = run_loads(options, environment, machine, *gauges, loads);
  const verify::Findings findings = judge(machine, trials);
  const int status = report(options, machine, findings);
  if (!options.report_file.empty()) {
    environment.recorded_probe = machine.probe;
    save_file(options.report_file,
              record::take_capture(*environment.sysfs, *environment.procfs,
                                   std::bind_front(&Environment::port_finder, &environment), false, machine, &trials));
    tell_user("wrote " + printable(options.report_file));
  }
  if (environment.state_folder.empty()) return status;
  serve::make_folder_for_unprivileged_user(environment.state_folder);
  replace_file(file.path(), file.text_of(machine, findings.proofs), "name another folder with --path.state");
  return status;
}

int run_verify(const VerifyOptions& options) {
  configure_logging("off", "text");
  const Environment environment = options.source.environment();
  const auto machine = environment.surveyor().survey(options.source.load_config().topology);
  if (environment.capture && environment.capture->trials)
    return report(options, *machine, judge(*machine, *environment.capture->trials));
  if (!options.source.demo.empty() || environment.capture)
    throw Error("only this machine's devices can be loaded; --capture takes a file of 'pciemon verify --report'");
  return verify_this_machine(options, environment, *machine);
}

}  // namespace

void add_verify(CLI::App& app, const Words& user_command, int& status) {
  const auto options = std::make_shared<VerifyOptions>();
  options->command = user_command;
  auto* command = app.add_subcommand("verify", "Prove this machine's counters with loads of known size");
  add_source_flags(*command, options->source);
  command
      ->add_option("--scratch", options->scratch_folder,
                   "Also test DMA reads, by writing 64 MiB again and again in this folder")
      ->type_name("FOLDER");
  command
      ->add_option("--report", options->report_file, "Write the machine's description and the raw counts to this file")
      ->type_name("FILE");
  command->add_flag("--if-needed", options->if_needed,
                    "If this hardware has been verified with this kernel, try only the loads that were not ready then");
  command->add_flag("--exit-zero", options->exit_zero, "Exit with 0 whatever is found, for an init container");
  command->add_flag("--all", options->all_rows, "Print a row for every claim, with its bytes");
  command->add_flag("--json", options->json, "Print JSON instead of a table");
  describe_user_command(*command, "After --, a command that keeps network cards busy for 15 s each");
  command->footer(
      "It reads each drive, and writes to none without --scratch. It copies to and from each GPU, loops each\n"
      "RDMA card back to itself, and streams through memory. A running daemon takes up what it proves. It\n"
      "exits with 1 for a refuted claim that it could not mend, and with 2 for trouble. Examples:\n"
      "    sudo pciemon verify\n"
      "    sudo pciemon verify --report machine.json -- iperf3 -c peer -t 60");
  command->callback([options, &status] {
    try {
      status = run_verify(*options);
    } catch (const Error& error) {
      tell_user(error.what());
      status = kExitTrouble;
    }
    if (options->exit_zero) status = 0;
  });
}

}  // namespace pciemon::commands
