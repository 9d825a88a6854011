#pragma once

#include <map>
#include <vector>

#include "estimate/span.h"

namespace pciemon::estimate {

/// Finds out which free-running unit belongs to a stack. From Sapphire Rapids on, the kernel numbers the two kinds of
/// unit differently, and nothing publishes the pairing.
///
/// Every unit of the die starts as a candidate, and one that departs from the stack's own byte counter drops out.
/// Stacks with the same traffic cannot be told apart, but then it does not matter which is read, until they differ.
class FreeRunningMatch {
 public:
  /// What each candidate counted in one span, in the order of candidates().
  using Counted = std::vector<Progress>;

  struct Answer {
    std::optional<Progress> counted{};  ///< Absent if the candidates differ.
    bool is_ambiguous = false;          ///< They differ by more than a trickle, so the stack needs its byte counter.
  };

  /// A single unit is known to be the right one.
  explicit FreeRunningMatch(std::vector<int> units);

  [[nodiscard]] const std::vector<int>& candidates() const { return candidates_; }
  /// What the stack's own unit counted, as far as the candidates agree on it.
  [[nodiscard]] Answer answer(const Counted& counted) const;
  /// Drops the candidates that did not count the stack's `bytes`. If that would be all of them, the search starts over.
  /// `at_the_edges` is the most by which the edge of a burst can make the right unit differ.
  void compare(Progress bytes, const Counted& counted, double at_the_edges);

 private:
  std::vector<int> all_units_;
  std::vector<int> candidates_;  ///< The best fit of the last comparison first.
  std::map<int, int> doubts_;    ///< By unit: misfits in a row that an edge could explain.
  bool has_seen_traffic_ = false;
};

}  // namespace pciemon::estimate
