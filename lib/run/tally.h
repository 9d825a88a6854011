#pragma once

#include "analysis/status.h"
#include "run/reading.h"
#include "run/totals.h"

namespace pciemon::run {

/// Adds up the steps of a run as they come, and keeps none of them.
class Tally {
 public:
  Tally(Reading start, analysis::Filter filter) : stepper_(std::move(start)), filter_(std::move(filter)) {}

  /// Returns the totals since the reading before.
  Totals add(Reading reading) {
    if (reading.taken <= last().taken) return {};
    Step step = stepper_.step_to(std::move(reading));
    step.list(stepper_.paths());
    sum_ += step;
    return totals_of(stepper_.paths(), step, filter_);
  }

  [[nodiscard]] Totals totals() const { return totals_of(stepper_.paths(), sum_, filter_); }
  [[nodiscard]] Duration elapsed() const { return sum_.length; }
  [[nodiscard]] const Reading& last() const { return stepper_.last(); }

  /// The status of the ports that match, with the means of these totals for its rates.
  [[nodiscard]] analysis::Status status_of(const Totals& totals) const;

 private:
  Stepper stepper_;
  analysis::Filter filter_;
  Step sum_;
};

}  // namespace pciemon::run
