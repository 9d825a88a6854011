#include "topology/surveyor.h"

#include <fmt/format.h>

#include <algorithm>

#include "host/cpu.h"
#include "host/error.h"
#include "host/log.h"
#include "pci/link_reader.h"
#include "pci/slow_facts.h"
#include "topology/known_devices.h"
#include "topology/survey_steps.h"

namespace pciemon::topology {
namespace {

// For the facts of pci/slow_facts.h, and the owners of the interfaces.
constexpr unsigned kSurveysPerSlowCheck = 12;

std::set<pci::ProductId> products_in(const pci::Tree& tree) {
  std::set<pci::ProductId> ids;
  for (const auto& [address, function] : tree) {
    if (function.vendor_id && function.device_id) ids.emplace(*function.vendor_id, *function.device_id);
  }
  return ids;
}

std::optional<pci::Address> nearest_wire_above(const pci::Tree& tree, const Port& port, pci::Address endpoint) {
  if (port.kind == PortKind::kRootBus && !port.links.empty()) return endpoint;
  for (auto bridge = tree.at(endpoint).parent; bridge; bridge = tree.at(*bridge).parent) {
    const auto link = std::ranges::find(port.links, *bridge, &pci::Link::upper);
    if (link != port.links.end() && !link->inside_chip) return link->lower;
    if (std::ranges::count(port.bridges, *bridge) > 0) break;
  }
  return std::nullopt;
}

void tie_devices_to_links(const pci::Tree& tree, Port& port) {
  for (pci::Device& device : port.devices) device.link = nearest_wire_above(tree, port, device.address);
  for (pci::Link& link : port.links) {
    const bool is_named_by_firmware = std::ranges::any_of(port.devices, [&](const pci::Device& device) {
      return device.link == link.lower && device.is_named_by_firmware;
    });
    link.onboard = link.slot.empty() && (is_named_by_firmware || port.kind == PortKind::kChipset);
  }
}

// A guest cannot see the port above a GPU that is passed through, so the others of its model show what it should have.
void hold_gpus_against_their_siblings(std::vector<Port>& ports) {
  std::map<std::optional<pci::ProductId>, std::vector<pci::Link*>> by_model;
  for (Port& port : ports) {
    if (port.kind == PortKind::kRootBus && !port.links.empty() && port.links.front().may_rest())
      by_model[port.devices.front().id].push_back(&port.links.front());
  }
  for (const auto& entry : by_model) {
    const auto widest = std::ranges::max(entry.second, {}, &pci::Link::working_lanes)->working_lanes;
    for (pci::Link* link : entry.second) {
      if (link->working_lanes) link->upper_max.lanes = std::max(link->upper_max.lanes, widest);
    }
  }
}

}  // namespace

std::vector<std::string> Surveyor::read_inventory() const {
  auto inventory = sysfs_.list("bus/pci/devices");
  inventory.push_back(sysfs_.read("devices/system/cpu/online").value_or(""));
  return inventory;
}

bool Surveyor::inventory_changed() const {
  try {
    return read_inventory() != inventory_;
  } catch (const Error&) {
    return true;
  }
}

void Surveyor::add_slow_facts(const Port& before, const Port& port, pci::Device& device) const {
  const auto known = std::ranges::find(before.devices, device.address, &pci::Device::address);
  if (known != before.devices.end() && surveys_ % kSurveysPerSlowCheck != 0) {
    device.remote_interrupts = known->remote_interrupts;
    device.wire_bytes_per_second = known->wire_bytes_per_second;
    device.iommu_mode = known->iommu_mode;
    return;
  }
  if (const FileTree* files = slow_files_ ? slow_files_->sysfs.get() : &sysfs_)
    device.wire_bytes_per_second = pci::read_wire_speed(*files, device);
  device.iommu_mode = pci::read_iommu_mode(sysfs_, device.address);
  std::optional<int> socket;
  if (port.stack) {
    socket = port.stack->die.socket;
  } else if (device.numa_node) {
    socket = socket_of_node(sysfs_, *device.numa_node);
  }
  if (socket) device.remote_interrupts = pci::read_remote_interrupts(sysfs_, procfs_, device.address, *socket);
}

void Surveyor::add_nvidia_name(const Port& before, pci::Device& device) const {
  if (device.device_class != pci::DeviceClass::kGpu) return;
  const auto known = std::ranges::find(before.devices, device.address, &pci::Device::address);
  const bool has_name = known != before.devices.end() && known->driver == device.driver &&
                        !known->kernel_names.empty() && known->kernel_names.front().subsystem == pci::kNvidiaSubsystem;
  const FileTree& files = slow_files_ ? *slow_files_->procfs : procfs_;
  if (const auto name = has_name ? known->kernel_names.front() : pci::read_nvidia_name(files, device.address))
    device.kernel_names.insert(device.kernel_names.begin(), *name);
}

void Surveyor::describe(const Machine& machine, const pci::Slots& slots, const Port& before, Port& port) const {
  const pci::Tree& tree = machine.tree;
  if (port.kind == PortKind::kRootBus && machine.processor.is_under_hypervisor) {
    const pci::Function& card = tree.at(port.address.value());
    if (const auto link =
            stays_with_a_guest(card) ? read_link_without_a_port(sysfs_, card, before.links) : std::nullopt)
      port.links.push_back(*link);
  }
  for (const pci::Address bridge : port.bridges) {
    const auto links = pci::read_links(sysfs_, tree, tree.at(bridge), before.links);
    port.links.insert(port.links.end(), links.begin(), links.end());
  }
  for (pci::Link& link : port.links) link.slot = pci::find_slot(sysfs_, slots, tree, link.lower);
  for (const pci::Address address : port.endpoints) {
    pci::Device& device =
        port.devices.emplace_back(pci::read_device(sysfs_, tree, slots, tree.at(address), machine.class_devices));
    add_nvidia_name(before, device);

    if (device.id) device.known_as = names_.find(*device.id);
    if (device.model.empty()) device.model = device.known_as.product;
    if (device.serial.empty()) device.serial = product_data_.serial_of(address);
    add_slow_facts(before, port, device);
  }
  tie_devices_to_links(tree, port);
}

std::vector<KnownDevice> Surveyor::recall_devices(Machine& machine) const {
  try {
    return recall_devices_().value_or(previous_->known_devices);
  } catch (const Error& error) {
    machine.why_devices_are_forgotten = {
        .cause = std::string(error.what()) + "; so a device that has vanished may go unnoticed",
        .remedy = "mend that file, or remove it to start a new list"};
    if (machine.why_devices_are_forgotten != previous_->why_devices_are_forgotten)
      log::warning(to_string(*machine.why_devices_are_forgotten));
    return previous_->known_devices;
  }
}

std::shared_ptr<const Machine> Surveyor::survey(const Settings& settings) {
  auto inventory = read_inventory();  // first, so that a change during the survey shows afterwards
  auto machine = std::make_shared<Machine>();
  const bool same_inventory = inventory == inventory_;
  machine->tree = same_inventory ? pci::rescan_tree(sysfs_, previous_->tree) : pci::scan_tree(sysfs_);
  auto listed = pci::list_class_devices(sysfs_);
  // Following the links of a thousand virtual functions takes far longer than listing them.
  const bool has_same_owners =
      same_inventory && listed == listed_class_devices_ && surveys_ % kSurveysPerSlowCheck != 0;
  machine->class_devices = has_same_owners ? previous_->class_devices : pci::assign_to_functions(sysfs_, listed);
  if (!has_same_owners) other_ways_ = pci::assign_to_functions(sysfs_, pci::list_other_ways(sysfs_));
  product_data_.follow(sysfs_, machine->tree);
  machine->may_switch_counters = settings.sharing;
  finder_->find_counters(*machine);
  if (!settings.counts_in_the_cpu) {
    machine->why_no_counters = {Problem::Kind::kSwitchedOff, "",
                                "the CPU's counters are switched off, so only the devices' own counts are shown"};
    machine->stacks.clear();
  }
  if (!findings_ && !machine->stacks.empty()) findings_ = recall_(*machine);
  machine->traffic_findings = findings_.value_or(TrafficFindings{});
  proofs_ = recall_proofs_(*machine).value_or(proofs_);
  machine->proofs = proofs_;
  finder_->place_ports(*machine, settings);
  weigh_trust(*machine);
  note_mapping_problems(*machine, settings);

  names_.learn(products_in(machine->tree));
  const pci::Slots slots = pci::read_slots(sysfs_);
  std::map<std::string_view, const Port*> earlier;
  for (const Port& port : previous_->ports) earlier[port.id] = &port;
  const Port unseen;
  for (Port& port : machine->ports) {
    const auto before = earlier.find(port.id);
    describe(*machine, slots, before != earlier.end() ? *before->second : unseen, port);
  }
  if (machine->processor.is_under_hypervisor) hold_gpus_against_their_siblings(machine->ports);
  judge_own_counts(sysfs_, other_ways_, counted_gpus_, *machine);
  for (Port& port : machine->ports) apply_usage(settings, port);
  name_ports(settings, machine->ports);
  machine->known_devices = take_stock(recall_devices(*machine), *machine, std::time(nullptr));
  find_holders_(sysfs_, *machine);
  log_mapping_changes(*previous_, *machine);
  inventory_ = std::move(inventory);
  listed_class_devices_ = std::move(listed);
  previous_ = machine;
  ++surveys_;
  return machine;
}

}  // namespace pciemon::topology
