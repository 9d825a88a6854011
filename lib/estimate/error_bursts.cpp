#include "estimate/error_bursts.h"

#include <utility>

namespace pciemon::estimate {

void ErrorBursts::adopt(const Machine& machine, TimePoint now) {
  const auto follow = [&](const pci::Link& link, std::string_view end, const pci::ErrorCounts& counts) {
    for (std::size_t severity = 0; severity < counts.size(); ++severity) {
      if (!counts.at(severity)) continue;
      const Counted counted{link.lower, end, severity};
      const std::uint64_t total = *counts.at(severity);
      const std::uint64_t before = std::exchange(totals_.try_emplace(counted, total).first->second, total);
      if (total > before) rises_[counted].emplace_back(now, total - before);
    }
  };
  for (const Port& port : machine.ports) {
    for (const pci::Link& link : port.links) {
      follow(link, "upstream", link.upper_errors.totals());
      follow(link, "device", link.lower_errors.totals());
    }
  }
}

std::vector<ErrorBurst> ErrorBursts::report(TimePoint now) {
  std::vector<ErrorBurst> bursts;
  for (auto& [counted, rises] : rises_) {
    while (!rises.empty() && now - rises.front().first > std::chrono::minutes(15)) rises.pop_front();
    const auto& [link, end, severity] = counted;
    std::uint64_t errors = 0;
    for (const auto& rise : rises) errors += rise.second;
    if (errors > (severity == 0 ? pci::kHarmlessCorrectableErrorsIn15Minutes : 0))
      bursts.push_back({link, end, pci::kSeverities.at(severity)});
  }
  return bursts;
}

}  // namespace pciemon::estimate
