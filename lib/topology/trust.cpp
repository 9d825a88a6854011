#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "host/text.h"
#include "topology/survey_steps.h"

namespace pciemon::topology {
namespace {

bool is_stack_measured(const Machine& machine, const StackId& stack) {
  const auto is_there = [&](const auto& found) { return found.second.stack == stack; };
  return std::ranges::any_of(machine.probe.places, is_there) || std::ranges::any_of(machine.proofs.places, is_there) ||
         std::ranges::any_of(machine.traffic_findings.stacks, [&](const auto& found) { return found.second == stack; });
}

bool has_evidence_against_it(const Machine& machine, const Port& port) {
  const auto& doubts = machine.traffic_findings.doubts;
  const auto doubt = port.address ? doubts.find(*port.address) : doubts.end();
  return doubt != doubts.end() && doubt->second.place == MeasuredPlace{port.stack.value(), port.part};
}

// The devices' real bytes weigh more than the probe. A setting that overrules the probe is obeyed, and unconfirmed.
Trust trust_of(const Machine& machine, const Port& port) {
  if (port.kind == PortKind::kUnattributed) return Trust::kConfirmed;
  for (const auto agrees : {port.load_agrees(), port.traffic_agrees()}) {
    if (agrees) return *agrees ? Trust::kConfirmed : Trust::kDoubted;
  }
  if (port.probe_agrees() == true) return Trust::kConfirmed;
  const bool stack_is_measured = is_stack_measured(machine, port.stack.value());
  if (port.kind != PortKind::kRootPort && stack_is_measured) return Trust::kConfirmed;
  if (has_evidence_against_it(machine, port)) return Trust::kDoubted;

  const bool relies_on_a_table = port.mapping != Mapping::kConfig && !(stack_is_measured && port.stack_is_undivided);
  const bool table_is_refuted = std::ranges::any_of(machine.traffic_findings.doubts,
                                                    [](const auto& doubt) { return doubt.second.is_of_a_table; });
  return relies_on_a_table && table_is_refuted ? Trust::kDoubted : Trust::kUnconfirmed;
}

// Returns the index of the port that has the channel now.
std::size_t withdraw_channel(Machine& machine, std::size_t index) {
  Port& port = machine.ports[index];
  Port channel{.kind = PortKind::kUnattributed, .stack = port.stack, .stack_is_undivided = port.stack_is_undivided};
  if (!port.stack_is_undivided) channel.part = port.part;
  channel.id = name_of_place(port.stack.value(), channel.part);
  if (port.kind != PortKind::kRootPort) {  // it had that name itself
    port.id = port.endpoints.empty() ? to_string(*port.stack) : to_string(port.endpoints.front().bus);
    port.id += fmt::format("/{}", to_string(port.kind));
  }
  machine.ports.push_back(std::move(channel));
  return machine.ports.size() - 1;
}

void note_doubts(Machine& machine) {
  std::vector<std::string> by_association;
  for (const Port& port : machine.ports) {
    if (port.trust != Trust::kDoubted || port.kind != PortKind::kRootPort) continue;
    if (port.load_agrees() == false || port.traffic_agrees() == false) continue;  // a contradiction is noted anyway
    if (!has_evidence_against_it(machine, port)) {
      by_association.push_back(port.id);
      continue;
    }
    machine.mapping_problems.push_back(
        {Problem::Kind::kContradiction, port.id,
         fmt::format("the counts of {} do not fit this port's card, so they are exported without a port",
                     to_string(port.stack.value(), port.part)),
         "'pciemon verify' finds its counter"});
  }
  if (by_association.empty()) return;
  machine.mapping_problems.push_back(
      {Problem::Kind::kMapping, "",
       fmt::format("the table of stacks has proved wrong for another port, so the counts for {} are exported without a "
                   "port too",
                   join(by_association, ", ")),
       "'pciemon verify' finds their counters"});
}

std::string channel_that_includes(const Machine& machine, const Port& port) {
  const auto stack = std::ranges::find_if(machine.stacks, [&](const Stack& each) { return each.id == port.stack; });
  const bool is_in_whole_stack = stack != machine.stacks.end() && stack->ports.size() == 1;
  return is_in_whole_stack && port.trust != Trust::kDoubted ? machine.ports[stack->ports.front()].id
                                                            : std::string(kSomeUnattributedPort);
}

}  // namespace

void weigh_trust(Machine& machine) {
  std::set<std::size_t> with_a_channel;
  for (Stack& stack : machine.stacks) {
    for (std::size_t& index : stack.ports) {
      machine.ports[index].trust = trust_of(machine, machine.ports[index]);
      if (machine.ports[index].trust == Trust::kDoubted) index = withdraw_channel(machine, index);
      with_a_channel.insert(index);
    }
  }
  for (std::size_t index = 0; index < machine.ports.size() && !machine.stacks.empty(); ++index) {
    Port& port = machine.ports[index];
    if (with_a_channel.contains(index) || port.kind == PortKind::kRootBus || port.is_empty_slot()) continue;
    // Its card's bytes test the table, although it shares its channel with others.
    if (port.stack_is_undivided) port.trust = trust_of(machine, port);
    port.counted_in = channel_that_includes(machine, port);
  }
  note_doubts(machine);
}

}  // namespace pciemon::topology
