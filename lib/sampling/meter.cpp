#include "sampling/meter.h"

#include <algorithm>

namespace pciemon::sampling {

void Meter::observe(double amount, Duration running, std::optional<double> gap_amount) {
  if (running <= Duration::zero()) return;
  const double rate = amount / to_seconds(running);
  Duration gap = gap_;
  double filled = 0;
  if (gap < Duration::zero()) {
    // The group also ran outside its turn, in time that is already accounted for.
    running = std::max(running + gap, Duration::zero());
    amount = rate * to_seconds(running);
    gap = {};
  } else if (gap <= std::max(kLongestGap, 4 * running)) {
    filled = gap_amount.value_or((last_rate_.value_or(rate) + rate) / 2 * to_seconds(gap));
  } else {
    gap = {};
  }
  progress_.amount += amount + filled;
  progress_.time += running + gap;
  observed_ += running;
  last_rate_ = rate;
  gap_ = {};
}

void Meter::interrupt() {
  gap_ = {};
  last_rate_.reset();
}

std::optional<double> RateWindow::advance(Progress now, TimePoint at) {
  if (now.time > mark_.time) {
    rate_ = std::max(now.amount - mark_.amount, 0.0) / to_seconds(now.time - mark_.time);
    mark_ = now;
    marked_at_ = at;
  } else if (at - marked_at_ > Meter::kLongestGap) {
    rate_.reset();
  }
  return rate_;
}

}  // namespace pciemon::sampling
