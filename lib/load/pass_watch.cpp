#include "load/pass_watch.h"

#include <algorithm>

namespace pciemon::load {

bool PassWatch::is_over(std::size_t thread) {
  constexpr Duration kBetweenLooks = std::chrono::milliseconds(50);
  // A pass of ordinary length may run to its end.
  constexpr Duration kGrace = std::chrono::milliseconds(500);
  if (thread != 0 || is_over_ || run_.timer.now() < next_look_) return is_over_;
  const TimePoint now = run_.timer.now();
  next_look_ = now + kBetweenLooks;
  const Duration spent = now - started_.value_or(now);
  is_over_ = !run_.proceed(row_, std::min(1.0, to_seconds(spent) / to_seconds(run_.duration))) ||
             spent > run_.duration + kGrace;
  return is_over_;
}

}  // namespace pciemon::load
