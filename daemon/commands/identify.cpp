#include "commands/identify.h"

#include <fmt/core.h>

#include <algorithm>

#include "host/error.h"
#include "host/units.h"
#include "load/io/disk.h"
#include "load/io/gpu.h"
#include "logging.h"
#include "monitor.h"
#include "report_file.h"
#include "signals.h"
#include "user_command.h"
#include "views/identification.h"

namespace pciemon::commands {
namespace {

// Long enough for each of eight parts to have several turns.
constexpr Duration kSlice = std::chrono::milliseconds(500);

const topology::Port& find_port(const IdentifyOptions& options, const topology::Machine& machine) {
  const views::Filter filter{{options.device}, {}};
  const auto port = std::ranges::find_if(machine.ports, [&](const topology::Port& candidate) {
    return !candidate.is_empty_slot() && filter.matches(views::describe_port(machine, candidate, nullptr));
  });
  if (port == machine.ports.end())
    throw Error(fmt::format("there is no device '{}'; 'pciemon topology' lists them", printable(options.device)));
  if (port->kind != topology::PortKind::kRootPort)
    throw Error(
        fmt::format("'{}' is not behind a CPU root port, and counts with {}", printable(options.device), port->id));
  return *port;
}

// Returns the bytes that it moved.
using Driver = std::function<double(const load::Run&)>;

double bytes_of(const std::vector<load::Row>& rows) {
  double bytes = 0;
  for (const load::Row& row : rows) bytes += row.details.at("bytes");
  return bytes;
}

// Any device of the port proves the port, so the first that can be driven will do. Neither load changes any data.
Driver find_driver(const topology::Port& port) {
  for (const pci::Device& device : port.devices) {
    if (const auto block = std::ranges::find(device.kernel_names, "block", &pci::KernelName::subsystem);
        block != device.kernel_names.end()) {
      return [name = block->name](const load::Run& run) { return bytes_of(load::run_disk(run, {"/dev/" + name})); };
    }
    if (device.device_class == pci::DeviceClass::kGpu) {
      return [address = to_string(device.address)](const load::Run& run) {
        return bytes_of(load::run_gpu(run, {address, true}).rows);
      };
    }
  }
  throw Error(fmt::format(
      "only an NVMe drive or a GPU can be driven without a command, and {} has neither; for a network card, "
      "give a command such as iperf3 after --",
      port.id));
}

int run_command(UserCommand& command, const Signals& signals) {
  command.start(UserCommand::Output::kToStandardError);
  std::optional<int> status;
  while (!(status = command.status())) {
    if (signals.wait(kSlice) == SIGTERM) command.send(SIGTERM);
  }
  if (status != 0) fmt::print(stderr, "pciemon: the command ended with status {}\n", *status);
  return *status;
}

views::Baseline take_baseline(Monitor& monitor, Duration time, const Signals& signals) {
  const auto pause = [&] {
    if (signals.wait(kSlice)) throw Error("interrupted");
  };
  pause();  // until each part has had a turn, there is no rate to fill its gaps with
  views::Tally tally(monitor.flush(), {});
  views::Baseline baseline;
  for (Duration spent{}; spent < time; spent += kSlice) {
    pause();
    baseline.add(tally.add(monitor.flush()));
  }
  return baseline;
}

}  // namespace

int identify(const IdentifyOptions& options) {
  const bool drives = options.command.empty();
  if (drives && options.device.empty()) throw Error("give a command after --, or a --device to drive");
  const Duration baseline_time = parse_flag_duration(options.baseline).value();
  const Duration load_time = parse_flag_duration(options.duration).value();
  configure_logging("off", "text");
  const Signals signals{SIGINT, SIGTERM, SIGCHLD};
  const Environment environment = options.source.environment();
  if (drives && environment.simulated) throw Error("a simulated device cannot be driven");
  const auto mapped = environment.surveyor().survey(options.source.load_config().topology);
  const topology::Port* port = options.device.empty() ? nullptr : &find_port(options, *mapped);
  const Driver driver = drives ? find_driver(*port) : Driver();

  UserCommand command(options.command);
  // The configured mapping is what is being tested, and all else would only take turns from the parts.
  config::Config config;
  config.topology.watch_every_part = true;
  config.sampling.write_assist = false;
  config.sampling.upi = false;
  Monitor monitor(environment, config);
  if (!monitor.snapshot()->counters_up) throw Error("PCIe traffic cannot be counted: " + monitor.snapshot()->trouble);
  monitor.start();
  const views::Baseline baseline = take_baseline(monitor, baseline_time, signals);

  const auto start = monitor.flush();
  views::Tally tally(start, {});
  views::Trial trial;
  if (drives) {
    trial.moved_bytes = driver(
        {*environment.sysfs,
         *environment.procfs,
         load::choose_cpus(*environment.sysfs, 1),
         load_time,
         {},
         {},
         [&](const std::string& /*row*/, double /*done*/) { return signals.wait({}).value_or(SIGCHLD) == SIGCHLD; }});
  } else {
    trial.command_status = run_command(command, signals);
  }
  std::this_thread::sleep_until(start->taken + kSlice);
  tally.add(monitor.flush());

  trial.movers = baseline.movers(*start->machine, tally.totals());
  trial.movers_against_afterwards = [&] {
    return take_baseline(monitor, baseline_time, signals).movers(*start->machine, tally.totals());
  };
  const views::Verdict verdict =
      port != nullptr ? views::judge(*mapped, *port, trial) : views::Verdict{"", !trial.movers.empty()};
  const std::string text =
      (environment.simulated ? "# All data is simulated.\n" : "") + movers_text(trial.movers) + verdict.text;
  if (options.json) fmt::print(stderr, "{}", text);
  ReportFile("").write(options.json ? movers_json(trial.movers, environment.simulated) : text);
  return verdict.conclusive && trial.command_status == 0 ? 0 : 1;
}

}  // namespace pciemon::commands
