#include "mapping/mapping_check.h"

#include <algorithm>

#include "mapping/matching.h"

namespace pciemon::mapping {
namespace {

constexpr std::size_t kWindowsKept = 60;

using PortsByBus = std::map<pci::Bus, std::vector<const Port*>>;

void note_switch(const Port& port, Subject& subject) {
  if (!port.has_switch()) return;
  subject.has_switch = true;
  const auto is_unmetered = [](const pci::Device& device) {
    return device.moves_data() && (device.class_devices.empty() || device.own_count.kind < pci::OwnCount::kBypassable);
  };
  if (std::ranges::any_of(port.devices, is_unmetered)) subject.has_unmetered_device_behind_switch = true;
}

void find_stacks(const Windows& windows, const Machine& machine, const PortsByBus& ports_by_bus,
                 TrafficFindings& findings) {
  std::vector<RateSeries> counters;
  counters.reserve(machine.stacks.size());
  for (const Stack& stack : machine.stacks) counters.push_back(series_of(windows, &TrafficWindow::stacks, stack.id));
  std::vector<pci::Bus> buses;
  std::vector<Subject> subjects;
  for (const auto& [bus, ports] : ports_by_bus) {
    Subject subject{series_of(windows, &TrafficWindow::own_by_root_bus, bus)};
    for (std::size_t stack = 0; stack < machine.stacks.size(); ++stack) {
      if (machine.stacks[stack].id == ports.front()->stack) subject.mapped_to = stack;
    }
    for (const Port* port : ports) note_switch(*port, subject);
    buses.push_back(bus);
    subjects.push_back(std::move(subject));
  }
  for (const auto& [subject, counter] : match(subjects, counters)) {
    const pci::Bus bus = buses[subject];
    const StackId stack = machine.stacks[counter].id;
    if (findings.stacks.contains(bus) && findings.stacks.at(bus) == stack) continue;
    std::erase_if(findings.stacks, [&](const auto& known) { return known.second == stack; });
    for (const Port* port : ports_by_bus.at(bus)) findings.parts.erase(port->address.value());
    findings.stacks[bus] = stack;
  }
}

void find_parts(const Windows& windows, const Stack& stack, const std::vector<const Port*>& ports,
                TrafficFindings& findings) {
  std::vector<RateSeries> counters;
  counters.reserve(stack.ports.size());
  for (int part = 0; part < std::ssize(stack.ports); ++part)
    counters.push_back(series_of(windows, &TrafficWindow::parts, std::pair(stack.id, part)));
  std::vector<Subject> subjects;
  for (const Port* port : ports) {
    Subject subject{series_of(windows, &TrafficWindow::own_by_root_port, port->address.value())};
    if (port->stack == stack.id && port->part) subject.mapped_to = static_cast<std::size_t>(*port->part);
    note_switch(*port, subject);
    subjects.push_back(std::move(subject));
  }
  for (const auto& [subject, part] : match(subjects, counters))
    findings.parts[ports[subject]->address.value()] = static_cast<int>(part);
}

}  // namespace

TrafficFindings MappingCheck::add(std::shared_ptr<const Snapshot> snapshot) {
  if (last_) windows_.push_back(window_between(*last_, *snapshot));
  if (windows_.size() > kWindowsKept) windows_.pop_front();
  last_ = std::move(snapshot);

  const Machine& machine = *last_->machine;
  PortsByBus ports_by_bus;
  for (const Port& port : machine.ports) {
    if (port.is_populated_root_port()) ports_by_bus[root_bus_of(machine, port)].push_back(&port);
  }
  TrafficFindings findings = machine.traffic_findings;
  find_stacks(windows_, machine, ports_by_bus, findings);
  for (const auto& [bus, ports] : ports_by_bus) {
    const auto found = findings.stacks.find(bus);
    if (found == findings.stacks.end()) continue;
    const auto stack = std::ranges::find(machine.stacks, found->second, &Stack::id);
    if (stack != machine.stacks.end() && stack->ports.size() > 1) find_parts(windows_, *stack, ports, findings);
  }
  doubts_.update(windows_, machine, findings.doubts);
  return findings;
}

}  // namespace pciemon::mapping
