#include "load/io/latencies.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace pciemon::load {

void Latencies::add(Duration latency) {
  const double doublings = std::log2(static_cast<double>(std::max(latency, Duration(1)).count()));
  ++reads_.at(std::min(static_cast<std::size_t>(doublings * kBandsInADoubling), reads_.size() - 1));
}

void Latencies::add(const Latencies& others) {
  std::ranges::transform(reads_, others.reads_, reads_.begin(), std::plus());
}

std::optional<double> Latencies::percentile(double share) const {
  const auto all = static_cast<double>(std::reduce(reads_.begin(), reads_.end()));
  const double rank = std::ceil(share * all);
  if (rank >= all) return std::nullopt;
  std::size_t band = 0;
  for (std::uint64_t so_far = reads_.front(); static_cast<double>(so_far) < rank;) so_far += reads_.at(++band);
  return 1e-9 * std::exp2((static_cast<double>(band) + 0.5) / kBandsInADoubling);
}

}  // namespace pciemon::load
