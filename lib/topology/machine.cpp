#include "topology/machine.h"

namespace pciemon::topology {

std::string_view to_string(PortKind kind) {
  constexpr std::array<std::string_view, 4> kNames{"root_port", "chipset", "accelerator", "unattributed"};
  return kNames.at(static_cast<std::size_t>(kind));
}

Confirmation Port::confirmation() const {
  if (!measured || mapping == iio::Mapping::kUnknown) return Confirmation::kNone;
  if (measured->stack != stack || (measured->part && measured->part != part)) return Confirmation::kContradicted;
  return measured->part ? Confirmation::kByProbe : Confirmation::kNone;
}

std::optional<double> Port::capacity() const {
  const pci::Link* hop = kind == PortKind::kRootPort ? pci::slowest_hop(links) : nullptr;
  return hop != nullptr ? hop->capacity() : std::nullopt;
}

double Port::ceiling() const {
  constexpr double kTwiceGen6x16 = 256e9;
  if (kind != PortKind::kRootPort || links.empty()) return kTwiceGen6x16;
  const pci::Link& top = links.front();
  return top.possible().line_rate().value_or(top.upper_max.line_rate().value_or(kTwiceGen6x16));
}

}  // namespace pciemon::topology
