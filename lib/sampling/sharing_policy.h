#pragma once

#include <optional>
#include <random>
#include <vector>

#include "host/clock.h"

/// Who has a stack's counters when. Pure decisions: no counter is touched here.
namespace pciemon::sampling {

struct Contender {
  bool busy = false;
  /// Its other flows need few turns, so its DMA reads may share a turn with those of its partner.
  bool can_pair = false;
  /// The contender with which it has a group of read events, if that one is populated.
  std::optional<std::size_t> partner;
};

struct Turn {
  enum class Kind {
    kAllFlows,   ///< The four flows of one contender.
    kPairReads,  ///< The DMA reads of a contender and its partner.
    kExtra,      ///< Peer flows or a custom event.
  };
  Kind kind = Kind::kAllFlows;
  std::size_t index = 0;  ///< Of the contender, or of the extra.
  int ticks = 1;

  bool operator==(const Turn&) const = default;
};

/// Plans one round, in which the DMA reads of every contender are counted at least once.
/// A plan depends only on what was seen before it, so that no turn's length is tied to the traffic that it counts.
std::vector<Turn> plan_round(const std::vector<Contender>& contenders, std::size_t extras, std::size_t round);

/// By what factor turns may be longer while the traffic is smooth. Short turns then buy nothing, and waking up is most
/// of what the daemon costs.
double relaxation(std::size_t turns_in_round);

/// The times between ticks. They are random, so that no period of a workload stays in step with the rounds. All stacks
/// change turns on the same ticks, which costs one wake-up however many there are.
class TickLengths {
 public:
  explicit TickLengths(std::uint64_t seed) : random_(seed) {}
  Duration next(Duration mean);

 private:
  std::mt19937_64 random_;
  double tempo_ = 1;
};

}  // namespace pciemon::sampling
