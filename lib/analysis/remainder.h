#pragma once

#include "model/rates.h"

namespace pciemon::analysis {

/// What a port's traffic leaves for its one card without a count, once the others' own counts are taken off. That is
/// enough to compare GPUs and to see load, and is no count. Absent if the others move more than the port does: they
/// then talk inside the switch, perhaps with that card.
inline DirectionValues remainder_of(const DirectionValues& port, const DirectionValues& others) {
  constexpr double kSlack = 1.1;
  constexpr double kNoise = 50e6;
  DirectionValues remainder;
  for (const Direction direction : kDirections) {
    if (!port.at(direction) || !others.at(direction) ||
        !(*others.at(direction) <= kSlack * *port.at(direction) + kNoise))
      return {};
    remainder.at(direction) = std::max(*port.at(direction) - *others.at(direction), 0.0);
  }
  return remainder;
}

}  // namespace pciemon::analysis
