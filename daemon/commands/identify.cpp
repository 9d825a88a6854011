#include <algorithm>

#include "analysis/path.h"
#include "commands/commands.h"
#include "commands/known_loads.h"
#include "commands/shared_flags.h"
#include "host/error.h"
#include "runtime/logging.h"
#include "runtime/report_file.h"
#include "runtime/user_command.h"
#include "views/columns.h"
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

const Port& find_port(const IdentifyOptions& options, const std::shared_ptr<const Machine>& machine) {
  const Snapshot uncounted{.machine = machine};
  const analysis::Filter filter{{options.device}, {}};
  const auto port = std::ranges::find_if(machine->ports, [&](const Port& candidate) {
    return !candidate.is_empty_slot() && filter.matches(analysis::describe_path(uncounted, candidate).names);
  });
  if (port == machine->ports.end())
    throw Error(fmt::format("there is no device '{}'; 'pciemon topology' lists them", printable(options.device)));
  if (port->kind != PortKind::kRootPort)
    throw Error(
        fmt::format("'{}' is not behind a CPU root port, and counts with {}", printable(options.device), port->id));
  return *port;
}

// Any device of the port proves the port, so the first that can be loaded will do.
verify::Load first_load_of(const FileTree& sysfs, const Port& port) {
  for (const pci::Device& device : port.devices) {
    if (const auto loads = loads_of(sysfs, port, device); !loads.empty()) return loads.front();
  }
  throw Error(
      fmt::format("no device of {} can be loaded without a command; give one such as iperf3 after --", port.id));
}

// A pass with one slice of load, and slices of the other traffic before and after it.
class Watched {
 public:
  Watched(const Machine& machine, verify::Gauges& gauges) : watch_(machine, gauges) {
    loop_.every(verify::PartWatch::kTurn, [this] { watch_.next_turn(); });
  }

  void add_baseline(Duration time) {
    for (const int signal : {SIGINT, SIGTERM}) loop_.on_signal(signal, [this] { loop_.stop(); });
    for (Duration spent{}; spent < time; spent += kSlice) {
      if (!loop_.run_for(kSlice)) throw Error("interrupted");
      pass.push_back({0, watch_.take()});
    }
  }

  double add_load(const verify::Mover& move, std::size_t directions, Duration time) {
    double moved = 0;
    for (const TimePoint end = real_clock().now() + std::max(time, kSlice); real_clock().now() < end;
         watch_.next_turn()) {
      moved += move(verify::PartWatch::kTurn);
      if (loop_.signals().wait({}).value_or(SIGCHLD) != SIGCHLD) throw Error("interrupted");
    }
    pass.push_back({moved, watch_.take()});
    return moved * static_cast<double>(directions);
  }

  int add_command(const Words& command) {
    const TimePoint start = real_clock().now();
    // Standard output is kept for the report, which a program may read.
    const int status = run_user_command(loop_, command, {.output = STDERR_FILENO});
    if (real_clock().now() < start + kSlice) loop_.run_for(kSlice);
    pass.push_back({1, watch_.take()});
    return status;
  }

  verify::Pass pass;

 private:
  EventLoop loop_{SIGINT, SIGTERM, SIGCHLD};
  verify::PartWatch watch_;
};

// Both ways, of all the port's cards.
double own_bytes_of(const Port* port, OwnTotals& totals) {
  double sum = 0;
  for (const pci::Device& device : port != nullptr ? port->devices : std::vector<pci::Device>()) {
    for (const double bytes : totals(device.address).value_or(PerDirection<double>{})) sum += bytes;
  }
  return sum;
}

int run_identify(const IdentifyOptions& options) {
  const bool drives = options.command.empty();
  if (drives && options.device.empty()) throw Error("give a command after --, or a --device to drive");
  configure_logging("off", "text");
  const Environment environment = options.source.environment();
  if (drives && environment.simulated)
    throw Error("a simulated device cannot be loaded; run this on real hardware, or give a command after --");
  const auto machine = environment.surveyor().survey(options.source.load_config().topology);
  const Port* port = options.device.empty() ? nullptr : &find_port(options, machine);
  if (machine->why_no_counters) throw Error("PCIe traffic cannot be counted: " + to_string(*machine->why_no_counters));

  const auto gauges = environment.gauges(*machine);
  Watched watched(*machine, *gauges);
  const verify::Load load = drives ? first_load_of(*environment.sysfs, *port) : verify::Load();
  const verify::Mover move = drives ? load.prepare() : nullptr;
  OwnTotals own_totals(*environment.sysfs);
  const auto own_bytes_during = [&](const std::function<void()>& action) {
    const auto [start, bytes] = std::pair(real_clock().now(), own_bytes_of(port, own_totals));
    action();
    return Progress{own_bytes_of(port, own_totals) - bytes, real_clock().now() - start};
  };
  const Progress usual = own_bytes_during([&] { watched.add_baseline(options.baseline); });
  int status = 0;
  double moved = 0;
  if (drives) {
    moved = watched.add_load(move, load.trial.directions.size(), options.duration);
  } else {
    const Progress own = own_bytes_during([&] { status = watched.add_command(options.command); });
    moved = own.amount - usual.rate() * to_seconds(own.time);
  }
  if (status != 0) tell_user(fmt::format("the command ended with status {}", status));
  watched.add_baseline(kSlice);

  const auto risen = risen_parts(watched.pass);
  std::string text = (environment.simulated ? "# All data is simulated.\n" : "") + views::risen_parts_text(risen);
  std::string doubt;
  if (port != nullptr && !risen.empty()) {
    if (drives)
      text += fmt::format("# That is {:.1f} % of the {} MB that the load moved.\n",
                          100 * risen.front().all_bytes() / moved, views::megabytes(moved));
    doubt = status != 0 ? "the command failed, so this may be other traffic" : doubt_about(risen, *port, moved, drives);
    if (drives && !load.trial.has_no_other_way) doubt = "the load may have taken another way; run 'pciemon verify'";
    text += doubt.empty() ? views::verdict_text(*machine, *port, risen.front()) : "# Cannot tell: " + doubt + ".\n";
  }
  if (options.json) fmt::print(stderr, "{}", text);
  ReportFile("").write(options.json ? views::risen_parts_json(risen, environment.simulated) : text);
  return !risen.empty() && doubt.empty() && status == 0 ? 0 : 1;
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
