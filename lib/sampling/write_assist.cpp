#include "sampling/write_assist.h"

#include <algorithm>
#include <cmath>

namespace pciemon::sampling {
namespace {

using std::chrono::seconds;

// Below these, a turn saw only a trickle of short packets, whose rounding says nothing about bulk transfers.
constexpr double kBulkSignal = 4096;
constexpr double kBulkBytes = 128 * 1024;
constexpr double kTolerance = 0.1;
constexpr double kMemory = 0.9;  // the weight that each comparison leaves to those before it
constexpr Duration kDistrust = seconds(30);
constexpr Duration kActivityMemory = seconds(10);

}  // namespace

void WriteAssist::sample(Progress signal) {
  if (signal.amount - latest_.amount >= kBulkSignal) active_at_ = signal.time;
  latest_ = signal;
}

void WriteAssist::compare(double bytes, double signal, Duration running, Duration margin) {
  // A rival perf user or a late wake-up makes the two windows too different to compare.
  if (margin > running / 4) return;
  compared_at_ = latest_.time;
  if (signal < kBulkSignal && bytes < kBulkBytes) return;
  const double ratio = learnt_signal_ > 0 ? learnt_bytes_ / learnt_signal_ : 0;
  // A burst can fall into the margin, and be a few times higher than any turn's mean.
  const double in_margin = 4 * peak_signal_rate_ * to_seconds(margin) * ratio;
  const bool off = std::abs(bytes - ratio * signal) > kTolerance * bytes + in_margin + kBulkBytes / 4;
  if (learnt_signal_ > 0 ? off : signal == 0) {
    if (latest_.time >= distrusted_until_) ++disagreements_;
    distrusted_until_ = latest_.time + kDistrust;
    learnt_bytes_ = learnt_signal_ = 0;
  }
  learnt_bytes_ = kMemory * learnt_bytes_ + bytes;
  learnt_signal_ = kMemory * learnt_signal_ + signal;
}

WriteAssist::Verdict WriteAssist::end_turn(double bytes, Duration running) {
  const Duration window = latest_.time - turn_start_.time;
  if (running <= Duration::zero() || window <= Duration::zero()) return {};
  const double window_signal = latest_.amount - turn_start_.amount;
  const double all_signal = latest_.amount - turn_end_.amount;
  const double turn_signal = std::min(all_signal, window_signal * to_seconds(running) / to_seconds(window));
  const double mean_rate = all_signal / to_seconds(latest_.time - turn_end_.time);
  peak_signal_rate_ = std::max({window_signal / to_seconds(window), mean_rate, kMemory * peak_signal_rate_});
  compare(bytes, turn_signal, running, std::chrono::abs(window - running));
  const double gap_signal = all_signal - turn_signal;
  const bool missed = unlearnt() && compared_at_ == latest_.time && gap_signal >= kBulkSignal;
  if (missed && latest_.time - turn_end_.time < Meter::kLongestGap * 3 / 4) return {std::nullopt, true};
  turn_end_ = latest_;
  if (!trusted() || (gap_signal > 0 && gap_signal < kBulkSignal && turn_signal < kBulkSignal)) return {};
  return {gap_signal * learnt_bytes_ / learnt_signal_, false};
}

std::optional<Progress> WriteAssist::unconfirmed() const {
  const Progress signal = latest_ - turn_end_;
  if (trusted()) return Progress{signal.amount * learnt_bytes_ / learnt_signal_, signal.time};
  // Silence needs no ratio.
  return unlearnt() && signal.amount == 0 ? std::optional(signal) : std::nullopt;
}

bool WriteAssist::trusted() const {
  return learnt_signal_ > 0 && latest_.time >= distrusted_until_ && latest_.time - compared_at_ <= Meter::kLongestGap;
}

bool WriteAssist::spares_turns() const {
  return trusted() ||
         (latest_.time >= distrusted_until_ && (!active_at_ || latest_.time - *active_at_ > kActivityMemory));
}

}  // namespace pciemon::sampling
