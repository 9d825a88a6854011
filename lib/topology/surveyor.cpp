#include "topology/surveyor.h"

#include <algorithm>

#include "host/log.h"
#include "topology/placement.h"

namespace pciemon::topology {

std::vector<std::string> Surveyor::read_inventory() const {
  auto inventory = sysfs_.list("bus/pci/devices");
  inventory.push_back(sysfs_.read("devices/system/cpu/online").value_or(""));
  return inventory;
}

void Surveyor::describe(const Machine& machine, Port& port) const {
  static const Port unseen;
  const auto found = std::ranges::find(previous_->ports, port.id, &Port::id);
  const Port& before = found != previous_->ports.end() ? *found : unseen;
  for (const pci::Address bridge : port.bridges) {
    const auto links = pci::read_links(sysfs_, machine.tree, machine.tree.at(bridge), before.links);
    port.links.insert(port.links.end(), links.begin(), links.end());
  }
}

std::shared_ptr<const Machine> Surveyor::survey(const Settings& settings) {
  inventory_ = read_inventory();  // first, so that a change during the survey shows afterwards
  auto machine = std::make_shared<Machine>();
  machine->tree = pci::scan_tree(sysfs_);
  machine->uncore = iio::discover_uncore(sysfs_, previous_->uncore.dies_per_socket);
  if (!buses_ && !machine->uncore.iio.empty()) buses_ = iio::read_stack_buses(sysfs_, machine->uncore, machine->tree);
  place_ports(*machine, buses_.value_or(iio::StackBuses{}), settings);
  for (Port& port : machine->ports) describe(*machine, port);
  for (const auto& note : machine->notes) {
    if (std::ranges::count(previous_->notes, note) == 0) log::warning(note);
  }
  previous_ = machine;
  return machine;
}

}  // namespace pciemon::topology
