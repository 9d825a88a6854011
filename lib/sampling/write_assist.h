#pragma once

#include <optional>

#include "sampling/meter.h"

namespace pciemon::sampling {

/// Fills the gaps in one part's DMA writes from its free-running `bw_in` counter, which is always on.
///
/// Neither the unit of that signal nor what it includes is trusted. Each turn in which both are counted gives bytes
/// per signal count, and tests the ratio so far; the signal says only how to spread those bytes over time.
class WriteAssist {
 public:
  struct Verdict {
    /// The bytes of the gap before the turn, unless the signal cannot be relied on for that.
    std::optional<double> gap_bytes;
    /// The turn missed traffic for which there is no ratio yet. Its gap should stay open until a turn finds one.
    bool keep_gap_open = false;
  };

  /// The signal's total count, and the time for which it has run.
  void sample(Progress signal);
  /// The latest sample was taken just before a turn.
  void begin_turn() { turn_start_ = latest_; }
  /// The latest sample was taken just after a turn that counted `bytes` in `running`.
  Verdict end_turn(double bytes, Duration running);

  /// What the signal suggests has moved since the last turn. The next turn has yet to confirm it.
  [[nodiscard]] std::optional<Progress> unconfirmed() const;
  [[nodiscard]] bool trusted() const;
  /// Whether the part can do with few turns for its writes: the signal is trusted, or there are next to none.
  [[nodiscard]] bool spares_turns() const;
  /// Whether the last sample saw traffic for which there is no ratio yet, which a prompt turn would find.
  [[nodiscard]] bool wants_turn() const { return unlearnt() && active_at_ == latest_.time; }
  [[nodiscard]] unsigned disagreements() const { return disagreements_; }

 private:
  [[nodiscard]] bool unlearnt() const { return learnt_signal_ == 0 && latest_.time >= distrusted_until_; }
  void compare(double bytes, double signal, Duration running, Duration margin);

  Progress latest_;
  Progress turn_start_;
  Progress turn_end_;
  double learnt_bytes_ = 0;
  double learnt_signal_ = 0;
  double peak_signal_rate_ = 0;
  // On the signal's own time scale.
  Duration compared_at_{};
  Duration distrusted_until_{};
  std::optional<Duration> active_at_;
  unsigned disagreements_ = 0;
};

}  // namespace pciemon::sampling
