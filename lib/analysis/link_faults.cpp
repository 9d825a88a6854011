#include "analysis/link_faults.h"

#include <fmt/core.h>

namespace pciemon::analysis {

std::vector<Problem> link_faults(const Machine& machine, const Port& port, bool under_load) {
  std::vector<Problem> faults;
  const auto add = [&](std::string cause) {
    faults.push_back({Problem::Kind::kLink, port.name, std::move(cause),
                      "check how the slot is wired and set up, and reseat the card, riser or cable"});
  };
  for (const pci::Link& link : port.links) {
    // A GPU that shares a switch may be idle while its neighbour loads the port.
    const bool surely_loaded =
        under_load && (link.carries_all || pci::classify(machine.tree.at(link.lower)) != pci::DeviceClass::kGpu);
    if (link.narrowed() || (link.slowed() && surely_loaded)) {
      add(fmt::format("the link to {} runs at {}, and both ends allow {}", to_string(link.lower),
                      to_string(link.current), to_string(link.possible())));
    }
    for (std::size_t i = 0; i < pci::kSeverities.size(); ++i) {
      const std::string_view severity = pci::kSeverities.at(i);
      const auto errors = link.upper_errors.at(i).value_or(0) + link.lower_errors.at(i).value_or(0);
      if (errors > (severity == "correctable" ? kHarmlessCorrectableErrorsSinceBoot : 0))
        add(fmt::format("the link to {} has had {} {} errors", to_string(link.lower), errors, severity));
    }
  }
  return faults;
}

}  // namespace pciemon::analysis
