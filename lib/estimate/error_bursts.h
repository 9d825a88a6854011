#pragma once

#include <deque>

#include "model/snapshot.h"

namespace pciemon::estimate {

/// Follows the links' error counts, and tells which have risen lately by more than is harmless.
class ErrorBursts {
 public:
  void adopt(const Machine& machine, TimePoint now);
  std::vector<ErrorBurst> report(TimePoint now);

 private:
  using Counted = std::tuple<pci::Address, std::string_view, std::size_t>;  // a link, its end, and a severity

  std::map<Counted, std::uint64_t> totals_;
  std::map<Counted, std::deque<std::pair<TimePoint, std::uint64_t>>> rises_;
};

}  // namespace pciemon::estimate
