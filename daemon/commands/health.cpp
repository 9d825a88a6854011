#include <fmt/format.h>
#include <sys/stat.h>

#include "commands/commands.h"
#include "commands/shared_flags.h"
#include "record/device_list.h"
#include "runtime/logging.h"
#include "runtime/report_file.h"
#include "views/columns.h"

namespace pciemon::commands {
namespace {

enum Health { kHealthy = 0, kFaulty = 1, kUnknown = 2 };

// As in the alert PcieDeviceAbandoned.
constexpr std::time_t kGraceSeconds = 600;

struct HealthOptions {
  SourceOptions source;
  std::string socket;
};

std::pair<Health, std::string> judge(const HealthOptions& options) {
  const std::time_t started = std::time(nullptr);
  Environment environment = options.source.environment();
  auto status = status_of_daemon(
      options.socket.empty() ? options.source.socket_of_running_daemon(options.source.load_config()) : options.socket);
  bool may_be_an_old_loss = false;
  if (!status) {
    environment.recorded_probe.emplace();  // the mapping plays no part here
    status =
        analysis::describe({.machine = environment.surveyor().survey(options.source.load_config().topology)}, false);
    // A card that has lost its driver only now, for all that is known, had one when the list was last written.
    struct stat list {};
    ::stat(record::DeviceListFile(environment.state_folder, *environment.sysfs).path().c_str(), &list);
    may_be_an_old_loss = started - list.st_mtime >= kGraceSeconds;
  }

  // A module may load late at each boot.
  const auto uptime = parse_quantity(environment.procfs->read("uptime").value_or(""));
  const bool has_just_booted = uptime && uptime->value < kGraceSeconds;
  std::vector<Fault> faults = status->faults;
  const auto excused = std::erase_if(faults, [&](const Fault& fault) {
    return fault.since && (has_just_booted || std::time(nullptr) - *fault.since < kGraceSeconds);
  });

  if (faults.empty() && !status->why_devices_are_forgotten.empty())
    return {kUnknown, "unknown: " + status->why_devices_are_forgotten};
  if (faults.empty() && excused > 0 && may_be_an_old_loss && !has_just_booted)
    return {kUnknown, fmt::format("unknown: {}, and no daemon has seen since when", status->wrong.front())};
  if (faults.empty())
    return {kHealthy,
            excused > 0 ? "healthy, if the card that has lost its driver or disks gets them back in time" : "healthy"};
  // Some readers cut the line at 80 characters. So a long name loses its middle, and the whole part comes last.
  constexpr std::size_t kLongestName = 42;
  Fault first = faults.front();
  if (first.problem.object.size() > kLongestName)
    first.problem.object = views::fit_name(first.problem.object, kLongestName);
  return {kFaulty, summary_of(first.problem) +
                       (faults.size() > 1 ? fmt::format(" ({} faults in all)", faults.size()) : "") +
                       (first.part != first.problem.object ? "; the part is " + first.part : "")};
}

int run_health(const HealthOptions& options) {
  configure_logging("off", "text");
  try {
    const auto [health, line] = judge(options);
    ReportFile("").write(printable(line) + "\n");
    return health;
  } catch (const std::exception& error) {  // whatever it is, it must not drain the node
    write_all(STDOUT_FILENO, fmt::format("unknown: {}\n", printable(error.what())));
    return kUnknown;
  }
}

}  // namespace

void add_health(CLI::App& app, int& status) {
  const auto options = std::make_shared<HealthOptions>();
  auto* command = app.add_subcommand("health", "Say in one line whether a PCIe device has a fault, for a scheduler");
  add_source_flags(*command, options->source);
  command
      ->add_option("--daemon", options->socket,
                   "Ask the daemon with this local socket (default: this host's, if it runs)")
      ->type_name("FILE");
  command->footer(
      "It loads nothing and needs no privilege. It exits with 0 if the host is healthy, with 1 if it has a\n"
      "fault, and with 2 if that cannot be known. Old errors, idle cards and missing counters are no faults.");
  command->callback([options, &status] { status = run_health(*options); });
}

}  // namespace pciemon::commands
