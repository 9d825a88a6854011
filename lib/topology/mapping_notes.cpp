#include <fmt/format.h>

#include <algorithm>

#include "host/log.h"
#include "topology/survey_steps.h"

namespace pciemon::topology {
namespace {

Problem contradiction(const Port& port) {
  const bool by_load = port.load_agrees() == false;
  const bool by_probe = !by_load && port.probe_agrees() == false;
  const MeasuredPlace& place = (by_load    ? port.seen_under_load
                                : by_probe ? port.measured
                                           : port.seen_in_traffic)
                                   .value();
  const bool is_configured = port.mapping == Mapping::kConfig;
  return {Problem::Kind::kContradiction, port.id,
          fmt::format("{} puts this port on {}, but {} on {}, so {}", is_configured ? "the configuration" : "the probe",
                      to_string(port.stack.value(), port.part),
                      by_load    ? "'pciemon verify' found it"
                      : by_probe ? "the probe measured it"
                                 : "its devices' own bytes turn up",
                      to_string(place.stack, place.part),
                      port.trust == Trust::kDoubted ? "those counts are exported without a port"
                                                    : "its figures are probably wrong"),
          is_configured
              ? "the configuration is obeyed until you remove that entry from 'stacks' or 'ports'"
              : "check it with 'pciemon identify --device NAME', which prints the setting that overrules the probe"};
}

void log_move(const Port& port) {
  const StackId& stack = port.stack.value();
  log::warning(fmt::format(
      "port {} ({}) is now counted on {}, where its devices' own bytes turn up; to fix it there, add this to the "
      "configuration: ports: {{\"{}\": {}}}",
      port.id, port.name, to_string(stack, port.part), port.id, as_setting(stack, port.part.value())));
}

}  // namespace

void note_mapping_problems(Machine& machine, const Settings& settings) {
  for (const Port& port : machine.ports) {
    if (port.confirmation() == Confirmation::kContradicted) machine.mapping_problems.push_back(contradiction(port));
  }
  const auto note_stack = [&](const StackId& stack) {
    if (machine.processor.counter_units == 0 || std::ranges::count(machine.stacks, stack, &Stack::id) > 0) return;
    machine.mapping_problems.push_back(
        {Problem::Kind::kMapping, "",
         fmt::format("the configuration names {}, which is absent or offline", to_string(stack))});
  };
  for (const auto& entry : settings.stacks) note_stack(entry.second);
  for (const auto& [address, port] : settings.ports) {
    if (port.stack) note_stack(*port.stack);
    const auto named = std::ranges::find(machine.ports, address, &Port::address);
    if (named != machine.ports.end() && named->kind == PortKind::kRootPort) continue;
    const auto owner = std::ranges::find_if(machine.ports, [wanted = address](const Port& candidate) {
      return candidate.kind != PortKind::kRootBus && std::ranges::count(candidate.endpoints, wanted) > 0;
    });
    machine.mapping_problems.push_back(
        {Problem::Kind::kMapping, "",
         fmt::format("the configuration names {}, which is not a CPU root port", to_string(address)),
         owner != machine.ports.end() ? "name its root port instead: that device is behind " + owner->id : ""});
  }
}

void log_mapping_changes(const Machine& before, const Machine& after) {
  for (const Problem& problem : after.mapping_problems) {
    if (std::ranges::count(before.mapping_problems, problem) > 0) continue;
    (problem.kind == Problem::Kind::kContradiction ? log::error : log::warning)(to_string(problem));
  }
  if (before.traffic_findings == after.traffic_findings) return;
  for (const Port& port : after.ports) {
    // A port that shares its stack is logged once its part is known too.
    if (!port.is_populated_root_port() || port.mapping != Mapping::kMeasured ||
        port.confirmation() != Confirmation::kByTraffic)
      continue;
    const auto earlier = std::ranges::find(before.ports, port.id, &Port::id);
    if (earlier != before.ports.end() && earlier->seen_in_traffic != port.seen_in_traffic) log_move(port);
  }
}

}  // namespace pciemon::topology
