#include <algorithm>

#include "analysis/filter.h"
#include "commands/commands.h"
#include "commands/shared_flags.h"
#include "host/error.h"
#include "host/whole_file.h"
#include "record/device_list.h"
#include "runtime/logging.h"

namespace pciemon::commands {
namespace {

struct AcceptOptions {
  SourceOptions source;
  std::vector<std::string> names;
};

// Without any names, every lost device is meant.
bool is_lost_and_called(const KnownDevice& device, const Words& wanted) {
  analysis::PortNames names{.port = device.port, .name = device.name};
  names.devices = {device.serial, to_string(device.address), device.name, device.name + "n1"};  // a drive's first disk
  names.classes = {std::string(to_string(device.device_class))};
  return (device.is_missing || device.abandoned_since) && analysis::Filter{wanted}.matches(names);
}

void run_accept(const AcceptOptions& options) {
  configure_logging("error", "text");
  Environment environment = options.source.environment();
  if (environment.state_folder.empty())
    throw Error("nothing is remembered of this machine; name a folder with --path.state");
  environment.recorded_probe.emplace();  // the mapping plays no part here
  record::DeviceListFile file(environment.state_folder, *environment.sysfs);
  file.read_if_changed();  // a list that cannot be used is an error here
  std::vector<KnownDevice> devices = environment.surveyor().survey({})->known_devices;
  for (const std::string& name : options.names) {
    if (std::ranges::none_of(devices, [&](const KnownDevice& device) { return is_lost_and_called(device, {name}); }))
      throw Error(fmt::format(
          "no missing device, and none that has lost its driver or disks, is called '{}'; 'pciemon doctor' lists them",
          printable(name)));
  }
  std::string report;
  std::erase_if(devices, [&](const KnownDevice& device) {
    if (!is_lost_and_called(device, options.names)) return false;
    report += name_of_part(device) + (device.is_missing ? " is no longer expected.\n" : " is accepted as it is now.\n");
    return true;  // the daemon lists one that is still there anew
  });
  if (!report.empty()) {
    replace_file(file.path(), file.text_of(devices), "run this as root");
  }
  fmt::print("{}", report.empty() ? "No device is missing.\n" : report);
}

}  // namespace

void add_accept(CLI::App& app) {
  const auto options = std::make_shared<AcceptOptions>();
  auto* command =
      app.add_subcommand("accept", "Stop reporting devices that were removed, or lost their driver, on purpose");
  add_source_flags(*command, options->source);
  command
      ->add_option("device", options->names,
                   "The name, address, serial number or class of such a device (default: all of them)")
      ->type_name("DEVICE");
  command->footer(
      "A device that vanishes is a fault until it returns, also after a reboot. A running daemon notices\n"
      "this command within seconds. Example:\n"
      "    sudo pciemon accept nvme3");
  command->callback([options] { run_accept(*options); });
}

}  // namespace pciemon::commands
