#pragma once

#include <map>

#include "mapping/agreement.h"

namespace pciemon::mapping {

/// Devices whose bytes all pass one counter, which no other subject's do: those of a root bus, or of a root port.
struct Subject {
  RateSeries own;
  std::optional<std::size_t> mapped_to{};  ///< The counter that is believed to see them.
  /// Behind a switch, devices can be busy with each other while their counter sees nothing.
  bool has_switch = false;
  bool has_unmetered_device_behind_switch = false;
};

/// For each subject that can be told, the counter that sees it. That is the only one which is not ruled out, it agrees
/// with the subject, and it agrees with no other. A subject leaves the counter to which it is mapped only for one that
/// follows it.
std::map<std::size_t, std::size_t> match(const std::vector<Subject>& subjects, const std::vector<RateSeries>& counters);

}  // namespace pciemon::mapping
