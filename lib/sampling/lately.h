#pragma once

#include "host/clock.h"

namespace pciemon::sampling {

/// Whether something has happened lately, for the sharing policy to adapt to.
///
/// It turns true only a second after the first event. An observation stands for half of the gap after it, so turns
/// that quickened at once would give less weight to the very observations that saw a burst, and short bursts would be
/// undercounted by a fifth. It stays true for longer than the period of a workload that the turns might else follow.
class Lately {
 public:
  void note(TimePoint now) {
    if (now >= until_) from_ = now + std::chrono::seconds(1);
    until_ = now + std::chrono::seconds(10);
  }

  [[nodiscard]] bool at(TimePoint now) const { return now >= from_ && now < until_; }

 private:
  TimePoint from_;
  TimePoint until_;
};

}  // namespace pciemon::sampling
