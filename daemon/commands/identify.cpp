#include <algorithm>

#include "analysis/path.h"
#include "commands/commands.h"
#include "commands/device_loads.h"
#include "commands/shared_flags.h"
#include "host/error.h"
#include "runtime/logging.h"
#include "runtime/monitor.h"
#include "runtime/report_file.h"
#include "runtime/user_command.h"
#include "views/identify_report.h"

namespace pciemon::commands {
namespace {

struct IdentifyOptions {
  SourceOptions source;
  std::string device;
  Duration baseline = std::chrono::seconds(2);
  Duration duration = std::chrono::seconds(3);  ///< Of the load that drives the device when there is no command.
  bool json = false;
  Words command;
};

// Long enough for each of eight parts to have several turns.
constexpr Duration kSlice = std::chrono::milliseconds(500);

const Port& find_port(const IdentifyOptions& options, const std::shared_ptr<const Machine>& surveyed) {
  const Machine& machine = *surveyed;
  const Snapshot uncounted{.machine = surveyed};
  const analysis::Filter filter{{options.device}, {}};
  const auto port = std::ranges::find_if(machine.ports, [&](const Port& candidate) {
    return !candidate.is_empty_slot() && filter.matches(analysis::describe_path(uncounted, candidate).names);
  });
  if (port == machine.ports.end())
    throw Error(fmt::format("there is no device '{}'; 'pciemon topology' lists them", printable(options.device)));
  if (port->kind != PortKind::kRootPort)
    throw Error(
        fmt::format("'{}' is not behind a CPU root port, and counts with {}", printable(options.device), port->id));
  return *port;
}

using Driver = std::optional<load::KernelOptions>;

double bytes_of(const load::Report& report) {
  double bytes = 0;
  for (const load::Row& row : report.rows) bytes += row.details.at("bytes");
  return bytes;
}

// Any device of the port proves the port, and any of its disks the device, so the first that can be driven will do.
Driver find_driver(const FileTree& sysfs, const Port& port) {
  for (const pci::Device& device : port.devices) {
    Driver driver = load_for(sysfs, device);
    if (auto* disks = driver ? std::get_if<load::DiskOptions>(&*driver) : nullptr) disks->paths.resize(1);
    if (driver) return driver;
  }
  throw Error(
      fmt::format("only a drive or a GPU can be driven without a command, and {} has neither; for a network card, "
                  "give a command such as iperf3 after --",
                  port.id));
}

void wait_uninterrupted(EventLoop& loop, Duration time) {
  for (const int signal : {SIGINT, SIGTERM}) loop.on_signal(signal, [&loop] { loop.stop(); });
  if (!loop.run_for(time)) throw Error("interrupted");
}

mapping::Windows take_baseline(EventLoop& loop, Monitor& monitor, Duration time) {
  wait_uninterrupted(loop, kSlice);  // until each part has had a turn, there is no rate to fill its gaps with
  mapping::Windows baseline;
  auto before = monitor.sampling().flush();
  for (Duration spent{}; spent < time; spent += kSlice) {
    wait_uninterrupted(loop, kSlice);
    auto after = monitor.sampling().flush();
    baseline.push_back(mapping::window_between(*before, *after));
    before = std::move(after);
  }
  return baseline;
}

mapping::Trial run_workload(const IdentifyOptions& options, const Driver& driver, EventLoop& loop) {
  mapping::Trial trial;
  if (driver) {
    const auto not_interrupted = [&](const std::string& /*row*/, double /*done*/) {
      return loop.signals().wait({}).value_or(SIGCHLD) == SIGCHLD;
    };
    trial.moved_bytes =
        bytes_of(load::run_kernel(*driver, {.threads = 1, .duration = options.duration}, not_interrupted));
    return trial;
  }
  // Standard output is kept for the report, which a program may read.
  trial.command_status = run_user_command(loop, options.command, {.output = STDERR_FILENO});
  if (trial.command_status != 0) tell_user(fmt::format("the command ended with status {}", trial.command_status));
  return trial;
}

// The configured mapping is what is being tested, and anything else would only take counter time from the parts.
config::Config every_part_alone() {
  config::Config config;
  config.topology.watch_every_part = true;
  config.sampling.write_assist = false;
  config.sampling.upi = false;
  config.sampling.dram = false;
  return config;
}

int run_identify(const IdentifyOptions& options) {
  const bool drives = options.command.empty();
  if (drives && options.device.empty()) throw Error("give a command after --, or a --device to drive");
  configure_logging("off", "text");
  EventLoop loop{SIGINT, SIGTERM, SIGCHLD};
  const Environment environment = options.source.environment();
  if (drives && environment.simulated)
    throw Error("a simulated device cannot be loaded; run this on real hardware, or give a command after --");
  const auto mapped = environment.surveyor().survey(options.source.load_config().topology);
  const Port* port = options.device.empty() ? nullptr : &find_port(options, mapped);
  const Driver driver = drives ? find_driver(*environment.sysfs, *port) : Driver();

  Monitor monitor(environment, every_part_alone());
  if (!monitor.snapshot()->counters_up())
    throw Error("PCIe traffic cannot be counted: " + to_string(monitor.snapshot()->problems));
  monitor.start();
  const mapping::Windows baseline = take_baseline(loop, monitor, options.baseline);
  const auto start = monitor.sampling().flush();
  mapping::Trial trial = run_workload(options, driver, loop);
  std::this_thread::sleep_until(start->taken + kSlice);
  const mapping::TrafficWindow workload = mapping::window_between(*start, *monitor.sampling().flush());
  trial.movers = find_movers(baseline, workload);

  std::string text = (environment.simulated ? "# All data is simulated.\n" : "") + views::movers_text(trial.movers);
  bool conclusive = !trial.movers.empty();
  if (port != nullptr) {
    trial.own_bytes = own_bytes_above(baseline, workload, *port);
    if (mapping::judge(*mapped, *port, trial).kind == mapping::Verdict::Kind::kNeedsSecondBaseline)
      trial.movers_against_afterwards = find_movers(take_baseline(loop, monitor, options.baseline), workload);
    const mapping::Verdict verdict = mapping::judge(*mapped, *port, trial);
    text += views::verdict_text(*port, trial, verdict);
    conclusive = verdict.is_conclusive();
  }
  if (options.json) fmt::print(stderr, "{}", text);
  ReportFile("").write(options.json ? views::movers_json(trial.movers, environment.simulated) : text);
  return conclusive && trial.command_status == 0 ? 0 : 1;
}

}  // namespace

void add_identify(CLI::App& app, const Words& user_command, int& status) {
  const auto options = std::make_shared<IdentifyOptions>();
  options->command = user_command;
  auto* command = app.add_subcommand("identify", "Find which hardware counter sees a device's traffic");
  add_source_flags(*command, options->source);
  command
      ->add_option("--device", options->device,
                   "Check this device's mapping; without a command, pciemon reads the drive or loads the GPU itself")
      ->transform(follow_device_link)
      ->type_name("NAME");
  add_duration_flag(*command, "--baseline", options->baseline,
                    "Watch the other traffic for this long first (default: 2s)");
  add_duration_flag(*command, "--duration", options->duration,
                    "Load the device for this long, if no command is given (default: 3s)");
  command->add_flag("--json", options->json, "Print JSON instead of text");
  describe_user_command(*command, "After --, a command that makes the device move data");
  command->footer(
      "Use it on a port that 'pciemon doctor' calls unconfirmed. If the mapping is wrong, it prints the\n"
      "configuration lines that correct it. It exits with 1 if it cannot tell. Examples:\n"
      "    sudo pciemon identify --device nvme0\n"
      "    sudo pciemon identify --device eth0 -- iperf3 -c peer");
  command->callback([options, &status] { status = run_identify(*options); });
}

}  // namespace pciemon::commands
