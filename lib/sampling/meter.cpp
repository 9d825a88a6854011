#include "sampling/meter.h"

#include <algorithm>

namespace pciemon::sampling {

void Meter::observe(double amount, Duration running, std::optional<double> gap_amount) {
  if (running <= Duration::zero()) return;
  const double rate = amount / to_seconds(running);
  progress_.amount += amount;
  progress_.time += running;
  if (gap_ > Duration::zero() && gap_ <= std::max(kLongestGap, 4 * running)) {
    progress_.amount += gap_amount.value_or((last_rate_.value_or(rate) + rate) / 2 * to_seconds(gap_));
    progress_.time += gap_;
  }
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
