#pragma once

#include <vector>

#include "sampling/open_group.h"
#include "sampling/settings.h"
#include "topology/survey.h"

namespace pciemon::sampling {

inline constexpr std::array<Flow, 4> kHostFlows{kDmaRead, kDmaWrite, kMmioRead, kMmioWrite};
inline constexpr std::array<Flow, 1> kPairFlows{kDmaRead};
inline constexpr std::array<Flow, 2> kPeerFlows{kPeerRead, kPeerWrite};

/// The groups for one part, or for all parts together.
struct PartGroups {
  OpenGroup host;                   ///< kHostFlows
  std::optional<OpenGroup> peer;    ///< kPeerFlows
  std::optional<OpenGroup> signal;  ///< The free-running `bw_in`.
};

struct PairGroup {
  std::array<int, 2> parts;
  OpenGroup reads;  ///< The DMA reads of the first part, then of the second.
};

/// Every group that a stack may come to need, disabled. They are opened together at the start, because an event's
/// encoding cannot be changed, and no more can be opened once the daemon has dropped its privilege.
struct StackGroups {
  PartGroups whole;
  std::vector<PartGroups> parts;  ///< By part; none on a stack that never shares.
  std::vector<PairGroup> pairs;
  std::vector<OpenGroup> custom;

  /// Calls `action` on each group that takes programmable counters.
  template <typename Action>
  void for_each_programmable(Action action) {
    const auto visit = [&](PartGroups& groups) {
      action(groups.host);
      if (groups.peer) action(*groups.peer);
    };
    visit(whole);
    for (auto& part : parts) visit(part);
    for (auto& pair : pairs) action(pair.reads);
    for (auto& group : custom) action(group);
  }
};

/// An upper bound on the events that open_stack_groups opens, apart from the custom ones.
std::size_t count_stack_events(const topology::Survey& machine, const Stack& stack, const Settings& settings);

/// Throws Error.
StackGroups open_stack_groups(perf::Perf& perf, const topology::Survey& machine, const Stack& stack, const Settings& settings,
                              std::span<const perf::Event> custom, Statistics& statistics);

}  // namespace pciemon::sampling
