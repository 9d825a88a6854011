#include "sampling/sharing_policy.h"

#include <algorithm>

namespace pciemon::sampling {
namespace {

// With the default turn, a round this long still catches a 200 ms burst on an idle port.
constexpr int kLongestStretchedRound = 10;
constexpr double kLongestRelaxedRound = 8;
// Each paired contender has all its flows counted once in this many other turns, to check its write signal and to
// sample its MMIO.
constexpr std::size_t kTurnsPerCheck = 16;

// When most contenders idle, the few busy ones get about half of the round on top of their own turns.
void favour_the_busy(const std::vector<Contender>& contenders, std::vector<Turn>& turns) {
  const auto busy = static_cast<int>(std::ranges::count(contenders, true, &Contender::busy));
  const auto length = static_cast<int>(turns.size());
  if (busy == 0 || 2 * busy > static_cast<int>(contenders.size())) return;
  const int ticks = std::min(length + 1, kLongestStretchedRound - length) / busy;
  for (std::size_t index = 0; ticks > 0 && index < contenders.size(); ++index) {
    if (contenders[index].busy) turns.push_back({Turn::Kind::kAllFlows, index, ticks});
  }
}

}  // namespace

std::vector<Turn> plan_round(const std::vector<Contender>& contenders, std::size_t extras, std::size_t round) {
  std::vector<Turn> turns;
  std::vector<std::size_t> paired;
  for (std::size_t index = 0; index < contenders.size(); ++index) {
    const Contender& contender = contenders[index];
    if (!contender.can_pair || !contender.partner || !contenders[*contender.partner].can_pair) {
      turns.push_back({Turn::Kind::kAllFlows, index, 1});
      continue;
    }
    paired.push_back(index);
    if (index < *contender.partner) turns.push_back({Turn::Kind::kPairReads, index, 1});
  }
  for (std::size_t extra = 0; extra < extras; ++extra) turns.push_back({Turn::Kind::kExtra, extra, 1});
  const std::size_t weight = paired.size() * turns.size();
  for (std::size_t check = round * weight / kTurnsPerCheck; check < (round + 1) * weight / kTurnsPerCheck; ++check) {
    turns.push_back({Turn::Kind::kAllFlows, paired[check % paired.size()], 1});
  }
  favour_the_busy(contenders, turns);
  return turns;
}

double relaxation(std::size_t turns_in_round) {
  return std::clamp(kLongestRelaxedRound / static_cast<double>(turns_in_round), 1.0, 2.0);
}

// The noise of single ticks averages out over a round of eight, so a tempo that lasts several ticks varies too.
Duration TickLengths::next(Duration mean) {
  std::uniform_real_distribution<double> unit;
  if (unit(random_) < 1.0 / 8) tempo_ = 0.7 + 0.6 * unit(random_);
  return from_seconds(to_seconds(mean) * tempo_ * (0.6 + 0.8 * unit(random_)));
}

}  // namespace pciemon::sampling
