#include "analysis/link_faults.h"

#include <fmt/format.h>

#include "analysis/remainder.h"

namespace pciemon::analysis {
namespace {

constexpr const char* kReseat = "check how the slot is wired and set up, and reseat the card, riser or cable";
constexpr const char* kRevive = "see what dmesg says of it; power-cycle the host, and reseat or replace the card";

bool is_surely_loaded(const Snapshot& snapshot, const Port& port, const pci::Link& link) {
  const auto figures = snapshot.figures_of(port);
  const auto is_loaded = [](const LinkFigure& figure) {
    return figure.limits.busy_from > 0 &&
           is_busy(figure.source != FigureSource::kNone ? figure.bytes_per_second : figure.own_bytes_per_second,
                   *figure.limits.busy_from);
  };
  if (figures.empty()) return false;
  // A GPU that shares a switch may be resting while its neighbour loads the port.
  if (is_loaded(figures.front()) && (link.carries_all || !link.may_rest())) return true;
  const auto own = std::ranges::find(figures, &link, &LinkFigure::link);
  if (own == figures.end()) return false;
  if (is_loaded(*own)) return true;
  if (own->source != FigureSource::kNone) return false;

  // The neighbours' descriptors are in the remainder too, so it takes far more than the busy threshold.
  constexpr double kTellingShareOfLineRate = 0.5;
  const auto lacks_a_count = [](const LinkFigure& figure) {
    return figure.link != nullptr && figure.link->shares_port() && figure.source == FigureSource::kNone;
  };
  const auto line_rate = link.current.line_rate();
  return link.shares_port() && line_rate && std::ranges::count_if(figures, lacks_a_count) == 1 &&
         is_busy(remainder_of(figures.front().bytes_per_second, figures.front().own_bytes_per_second),
                 kTellingShareOfLineRate * *line_rate);
}

Fault fault_of(FaultKind kind, const Machine& machine, const Port& port, const pci::Link& link, std::string cause) {
  const bool is_dead = kind == FaultKind::kDown || kind == FaultKind::kUnresponsive;
  return {kind,
          port.id,
          link.lower,
          {Problem::Kind::kLink, label_of(machine, port, link), std::move(cause), is_dead ? kRevive : kReseat},
          part_at(machine, port, link)};
}

// Drives and network cards keep their speed when they are idle. What a guest's emulated ports say is made up.
bool never_rests(const Machine& machine, const pci::Link& link) {
  return (link.device_class == pci::DeviceClass::kStorage || link.device_class == pci::DeviceClass::kNetwork) &&
         !machine.processor.is_under_hypervisor;
}

// Its speed was read while it had been under load for a while: see Limits::in_force().
bool is_stuck(const Snapshot& snapshot, const Port& port, const pci::Link& link) {
  return std::ranges::any_of(snapshot.figures_of(port), [&](const LinkFigure& figure) {
    return figure.link == &link && link.may_rest() && figure.limit && figure.limit < figure.limits.capacity;
  });
}

Fault fault_of(FaultKind kind, const KnownDevice& device, std::string cause, std::string remedy) {
  const std::string name =
      (device.has_a_namesake ? "the former " : "") + name_of_part(device.name, device.slot, device.address);
  return {kind,
          device.port,
          device.address,
          {Problem::Kind::kLink, name, std::move(cause), std::move(remedy)},
          name_of_part(device)};
}

// One fault speaks for all the functions of a card, and none for a card whose link is dead.
void add_abandoned_cards(const Machine& machine, const Port& port, std::vector<Fault>& faults) {
  for (const KnownDevice& known : machine.known_devices) {
    if (!known.abandoned_since || known.is_missing || known.port != port.id) continue;
    const pci::Device& device = *std::ranges::find(port.devices, known.address, &pci::Device::address);
    const auto link = std::ranges::find(port.links, device.link, &pci::Link::lower);
    const bool is_dead = link != port.links.end() && link->is_dead();
    const auto is_of_its_card = [&](const Fault& fault) {
      return fault.kind == FaultKind::kAbandoned && fault.address.bus == known.address.bus;
    };
    if (is_dead || std::ranges::any_of(faults, is_of_its_card)) continue;
    const bool has_lost_its_driver = device.driver.empty() && !known.driver.empty();
    const std::string cause = device.is_given_up    ? "its controller is dead"
                              : has_lost_its_driver ? "it has lost its driver, " + known.driver
                                                    : "it has lost its disks";
    faults.push_back(fault_of(FaultKind::kAbandoned, known, cause,
                              "see what dmesg says of it; if that is meant, run 'pciemon accept'"));
    // A driver or a disk may only be late, but a dead controller does not come back by itself.
    if (!device.is_given_up) faults.back().since = known.abandoned_since;
  }
}

}  // namespace

pci::LinkMode expected_mode(const pci::Link& link) {
  pci::LinkMode expected = link.possible();
  // Boards give their own controllers only the lanes that they need. Losing some of those is still a fault.
  if (link.onboard || link.device_class == pci::DeviceClass::kManagement) expected.lanes = link.widest_lanes;
  if (link.configured_lanes) expected.lanes = link.configured_lanes;
  return expected;
}

bool is_narrowed(const pci::Link& link) { return link.working_lanes && link.working_lanes < expected_mode(link).lanes; }

std::string label_of(const Machine& machine, const Port& port, const pci::Link& link) {
  const std::string names = list_devices(devices_below(machine, port, link), 2);
  return name_of_part(link.leads_to_switch ? "the switch of " + names : names, link.slot, link.lower);
}

std::string part_at(const Machine& machine, const Port& port, const pci::Link& link) {
  const auto devices = devices_below(machine, port, link);
  if (link.leads_to_switch || devices.empty()) return label_of(machine, port, link);
  const pci::Device& card = *std::ranges::min(devices, {}, &pci::Device::device_class);
  return name_of_part(list_devices(devices, 2), link.slot, link.lower, card.model, card.serial);
}

std::string state_text(const pci::Link& link) {
  switch (link.state) {
    case pci::LinkState::kUp:
      break;
    case pci::LinkState::kAsleep:
      return "asleep";
    case pci::LinkState::kDown:
      return "DOWN";
    case pci::LinkState::kUnresponsive:
      return "DEAD";
    case pci::LinkState::kCutOff:
      return "cut off";
  }
  return link.inside_chip ? "on chip" : to_string(link.current);
}

std::vector<Fault> link_faults(const Snapshot& snapshot, const Port& port) {
  std::vector<Fault> faults;
  for (const pci::Link& link : port.links) {
    const auto add = [&](FaultKind kind, std::string cause) {
      faults.push_back(fault_of(kind, *snapshot.machine, port, link, std::move(cause)));
    };
    const auto add_degraded = [&](FaultKind kind, const pci::LinkMode& mode) {
      add(kind,
          fmt::format("its link runs at {}, and should run at {}", to_string(mode), to_string(expected_mode(link))));
    };
    if (link.state == pci::LinkState::kDown) {
      add(FaultKind::kDown, "its link is down");
    } else if (link.state == pci::LinkState::kUnresponsive) {
      add(FaultKind::kUnresponsive, "it no longer answers");
    } else if (is_narrowed(link)) {
      add_degraded(FaultKind::kNarrowed,
                   link.current.lanes == link.working_lanes && !link.may_rest() ? link.current : link.working_mode());
    } else if (link.slowed() && link.carries_payload() &&
               (never_rests(*snapshot.machine, link) || is_surely_loaded(snapshot, port, link))) {
      add_degraded(FaultKind::kSlow, link.current);
      faults.back().is_present = never_rests(*snapshot.machine, link) || is_stuck(snapshot, port, link);
    }
    for (std::size_t i = 0; i < pci::kSeverities.size(); ++i) {
      const std::string_view severity = pci::kSeverities.at(i);
      const auto errors = link.errors(i);
      const bool are_recent = std::ranges::any_of(snapshot.error_bursts, [&](const ErrorBurst& burst) {
        return burst.link == link.lower && burst.severity == severity;
      });
      if (!are_recent && errors <= (severity == "correctable" ? pci::kHarmlessCorrectableErrorsSinceBoot : 0)) continue;
      add(FaultKind::kErrors, fmt::format("its link has had {} {} errors", errors, severity));
      faults.back().is_present = are_recent;
    }
  }
  add_abandoned_cards(*snapshot.machine, port, faults);
  return faults;
}

std::vector<Fault> missing_devices(const Machine& machine) {
  std::vector<Fault> faults;
  for (const KnownDevice& device : machine.known_devices) {
    if (!device.is_missing) continue;
    faults.push_back(fault_of(FaultKind::kMissing, device, device.how_it_went(),
                              "see what dmesg says of it; if it was removed on purpose, run 'pciemon accept'"));
  }
  return faults;
}

std::vector<Fault> present_faults(const Snapshot& snapshot) {
  std::vector<Fault> faults = all_faults(snapshot);
  std::erase_if(faults, [](const Fault& fault) { return !fault.is_present; });
  return faults;
}

std::vector<Fault> all_faults(const Snapshot& snapshot) {
  std::vector<Fault> faults = missing_devices(*snapshot.machine);
  for (const Port& port : snapshot.machine->ports)
    std::ranges::move(link_faults(snapshot, port), std::back_inserter(faults));
  return faults;
}

}  // namespace pciemon::analysis
