#include "mapping/mapping_check.h"

#include <algorithm>

namespace pciemon::mapping {
namespace {

constexpr std::size_t kWindowsKept = 60;

using PortsByBus = std::map<pci::Bus, std::vector<const Port*>>;
using Agreements = std::vector<Agreement>;  // of one subject, with each counter

// Devices whose bytes all pass one counter, which no other subject's do: those of a root bus, or of a root port.
struct Subject {
  std::vector<const Port*> ports;
  RateSeries own;
  std::optional<std::size_t> mapped_to{};  // the counter that is believed to see them
};

bool has_unmetered_device_behind_switch(const Port* port) {
  const auto is_unmetered = [](const pci::Device& device) {
    return device.moves_data() && (device.class_devices.empty() || device.own_count.kind < pci::OwnCount::kBypassable);
  };
  return port->has_switch() && std::ranges::any_of(port->devices, is_unmetered);
}

bool agrees(Agreement agreement) { return agreement == Agreement::kFollows || agreement == Agreement::kSteadilyEqual; }

std::optional<std::size_t> only_counter_left(const Agreements& row) {
  const auto is_left = [](Agreement agreement) { return agreement != Agreement::kRuledOut; };
  if (std::ranges::count_if(row, is_left) != 1) return std::nullopt;
  return static_cast<std::size_t>(std::ranges::find_if(row, is_left) - row.begin());
}

// Behind a switch, devices can be busy with each other while their counter sees nothing.
bool is_enough(const Subject& subject, std::size_t counter, Agreement agreement) {
  if (subject.mapped_to != counter)
    return agreement == Agreement::kFollows && std::ranges::none_of(subject.ports, has_unmetered_device_behind_switch);
  return std::ranges::any_of(subject.ports, &Port::has_switch) ? agreement == Agreement::kFollows : agrees(agreement);
}

// For each subject that can be told, the counter that sees it. That is the only one which is not ruled out, it agrees
// with the subject, and it agrees with no other. A subject leaves the counter to which it is mapped only for one that
// follows it.
std::map<std::size_t, std::size_t> match(const std::vector<Subject>& subjects,
                                         const std::vector<RateSeries>& counters) {
  std::vector<Agreements> table(subjects.size());
  for (std::size_t subject = 0; subject < subjects.size(); ++subject) {
    for (const RateSeries& counted : counters) table[subject].push_back(compare(subjects[subject].own, counted));
  }

  // A busy counter never lacks a quiet subject's bytes. It stops being a rival once its own subject has been found.
  std::map<std::size_t, std::size_t> matches;
  for (bool has_found_more = true; has_found_more;) {
    has_found_more = false;
    for (std::size_t subject = 0; subject < subjects.size(); ++subject) {
      const auto counter = only_counter_left(table[subject]);
      if (!counter || !is_enough(subjects[subject], *counter, table[subject][*counter])) continue;
      if (std::ranges::count_if(table, [&](const Agreements& row) { return agrees(row[*counter]); }) > 1) continue;
      matches[subject] = *counter;
      for (Agreements& row : table) row[*counter] = Agreement::kRuledOut;
      has_found_more = true;
    }
  }
  return matches;
}

void find_stacks(const Windows& windows, const Machine& machine, const PortsByBus& ports_by_bus,
                 TrafficFindings& findings) {
  std::vector<RateSeries> counters;
  counters.reserve(machine.stacks.size());
  for (const Stack& stack : machine.stacks) counters.push_back(series_of(windows, &TrafficWindow::stacks, stack.id));
  std::vector<Subject> subjects;
  for (const auto& [bus, ports] : ports_by_bus) {
    Subject subject{ports, series_of(windows, &TrafficWindow::own_by_root_bus, bus)};
    for (std::size_t stack = 0; stack < machine.stacks.size(); ++stack) {
      if (machine.stacks[stack].id == ports.front()->stack) subject.mapped_to = stack;
    }
    subjects.push_back(std::move(subject));
  }
  for (const auto& [subject, counter] : match(subjects, counters)) {
    const pci::Bus bus = root_bus_of(machine, *subjects[subject].ports.front());
    const StackId stack = machine.stacks[counter].id;
    if (findings.stacks.contains(bus) && findings.stacks.at(bus) == stack) continue;
    std::erase_if(findings.stacks, [&](const auto& known) { return known.second == stack; });
    for (const Port* port : subjects[subject].ports) findings.parts.erase(port->address.value());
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
    Subject subject{{port}, series_of(windows, &TrafficWindow::own_by_root_port, port->address.value())};
    if (port->stack == stack.id && port->part) subject.mapped_to = static_cast<std::size_t>(*port->part);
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
