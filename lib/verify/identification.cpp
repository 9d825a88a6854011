#include "verify/identification.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "mapping/agreement.h"

namespace pciemon::verify {

void PartWatch::watch() {
  std::vector<Counter> counters;
  for (const Stack& stack : machine_.stacks) {
    for (const Flow flow : {kDmaRead, kDmaWrite})
      counters.push_back({Counter::Kind::kBytes, stack.id, part_mask(part_), flow});
  }
  gauges_.watch(counters);
}

void PartWatch::next_turn() {
  for (const auto& [counter, counted] : gauges_.take()) counts_[counter] += counted;
  part_ = (part_ + 1) % machine_.processor.parts_per_stack;
  watch();
}

Counts PartWatch::take() {
  next_turn();
  std::map<std::pair<StackId, std::size_t>, Duration> time_of_all_turns;
  for (const auto& [counter, counted] : counts_) time_of_all_turns[{counter.unit, counter.what}] += counted.time;
  for (auto& [counter, counted] : counts_) {
    const Duration time = time_of_all_turns[{counter.unit, counter.what}];
    if (counted.time > Duration::zero()) counted = {counted.rate() * to_seconds(time), time};
  }
  return std::exchange(counts_, {});
}

std::vector<RisenPart> risen_parts(const Pass& pass) {
  constexpr double kLeastRiseBytesPerSecond = 1e6;
  const Slice& workload = *std::ranges::max_element(pass, {}, &Slice::moved);
  std::map<std::pair<StackId, int>, PerDirection<double>> rises;
  for (const auto& [counter, counted] : workload.counts) {
    const mapping::Response response = response_of(pass, {counter});
    const double bytes = response.ratio * workload.moved;
    if (response.follows() && bytes > kLeastRiseBytesPerSecond * to_seconds(counted.time))
      rises[{counter.unit, std::countr_zero(counter.parts)}].at(counter.what == kDmaRead ? kToDevice : kFromDevice) =
          bytes;
  }
  std::vector<RisenPart> risen;
  risen.reserve(rises.size());
  for (const auto& [place, bytes] : rises) risen.push_back({place.first, place.second, bytes});
  std::ranges::stable_sort(risen, std::ranges::greater(), &RisenPart::all_bytes);
  return risen;
}

std::string doubt_about(const std::vector<RisenPart>& risen, const Port& port, double moved_bytes, bool are_all_bytes) {
  constexpr double kClearLead = 4;
  constexpr double kByteTolerance = 0.3;
  const double bytes = risen.front().all_bytes();
  if (risen.size() > 1 && bytes < kClearLead * risen[1].all_bytes()) return "several parts moved alike";
  if (are_all_bytes && std::abs(bytes / moved_bytes - 1) > kByteTolerance) return "the bytes do not agree";
  if (mapping::falls_short(bytes, moved_bytes))
    return "the device's own counters show far more bytes than that part saw";
  const auto is_its_present_part = [&](const RisenPart& each) {
    return port.stack == each.stack && port.part == each.part;
  };
  return std::any_of(risen.begin() + 1, risen.end(), is_its_present_part) ? "the port's present part moved too" : "";
}

}  // namespace pciemon::verify
