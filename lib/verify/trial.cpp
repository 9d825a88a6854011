#include "verify/trial.h"

#include <algorithm>
#include <bit>

namespace pciemon::verify {
namespace {

// A load of ours may show in the wrong direction, which is a claim of its own. Found traffic can have both.
std::vector<Counter> dma_of(const Trial& trial, const StackId& stack, unsigned all_parts) {
  std::vector<Counter> counters;
  for (const Direction direction : kDirections) {
    if (trial.kind != LoadKind::kFoundTraffic || direction == trial.directions.front())
      counters.push_back({Counter::Kind::kBytes, stack, all_parts, dma_flow(direction)});
  }
  return counters;
}

void narrow_down(const Pass& pass, Sighting& sighting) {
  for (const Counter& counter : counters_of(pass, Counter::Kind::kBytes)) {
    const mapping::Response response = response_of(pass, {counter});
    sighting.possible_parts &= response.follows() ? counter.parts : response.is_silent() ? ~counter.parts : 0;
    if (response.follows() && std::has_single_bit(counter.parts)) sighting.part = std::countr_zero(counter.parts);
  }
  if (!std::has_single_bit(sighting.possible_parts)) sighting.part.reset();
}

}  // namespace

mapping::Response response_of(const Pass& pass, const std::vector<Counter>& counters) {
  std::vector<mapping::LoadSlice> slices;
  for (const Slice& slice : pass) {
    Progress sum{0, Duration::max()};
    for (const Counter& counter : counters) {
      const auto found = slice.counts.find(counter);
      const Progress counted = found != slice.counts.end() ? found->second : Progress{};
      sum = {sum.amount + counted.amount, std::min(sum.time, counted.time)};
    }
    slices.push_back({slice.moved, sum});
  }
  return mapping::response_to(slices);
}

std::vector<Counter> counters_of(const Pass& pass, Counter::Kind kind) {
  std::vector<Counter> counters;
  if (pass.empty()) return counters;
  for (const auto& entry : pass.front().counts) {
    if (entry.first.kind == kind) counters.push_back(entry.first);
  }
  return counters;
}

std::optional<mapping::Response> own_response_of(const Trial& trial) {
  if (trial.passes.empty() || counters_of(trial.passes.front(), Counter::Kind::kOwn).empty()) return std::nullopt;
  return response_of(trial.passes.front(), {{.kind = Counter::Kind::kOwn, .what = trial.directions.front()}});
}

bool has_crossed_the_link(const Trial& trial) {
  if (trial.passes.empty()) return false;
  // Each pass on its own: a path may change.
  return trial.has_no_other_way || std::ranges::all_of(trial.passes, [&](const Pass& pass) {
           const auto own = response_of(pass, {{.kind = Counter::Kind::kOwn, .what = trial.directions.front()}});
           return own.follows() && own.ratio - own.spread >= 0.93 && own.ratio + own.spread <= 1.15;
         });
}

Sighting sighting_of(const Trial& trial, const Machine& machine) {
  if (trial.passes.empty() || trial.directions.empty()) return {};
  const Pass& of_every_stack = trial.passes.front();
  const unsigned all_parts = part_mask(machine.processor.parts_per_stack) - 1;
  std::set<StackId> stacks;
  for (const Counter& counter : counters_of(of_every_stack, Counter::Kind::kBytes)) stacks.insert(counter.unit);

  std::vector<StackId> followers;
  std::size_t silent = 0;
  for (const StackId& stack : stacks) {
    const mapping::Response response = response_of(of_every_stack, dma_of(trial, stack, all_parts));
    if (response.follows()) followers.push_back(stack);
    silent += response.is_silent() ? 1U : 0U;
  }
  // Steady traffic of the same rate can be chance, so for found traffic all other stacks must lack it.
  if (followers.size() != 1 || (trial.kind == LoadKind::kFoundTraffic && silent + 1 < stacks.size()))
    return {.all_stacks_are_silent = !stacks.empty() && silent == stacks.size()};

  const Counter strongest =
      std::ranges::max(dma_of(trial, followers.front(), all_parts), {},
                       [&](const Counter& counter) { return response_of(of_every_stack, {counter}).ratio; });
  Sighting sighting{followers.front(), static_cast<Flow>(strongest.what), all_parts};
  if (machine.processor.parts_per_stack == 1) sighting.part = 0;
  for (std::size_t pass = 1; pass < trial.passes.size(); ++pass) narrow_down(trial.passes[pass], sighting);
  return sighting;
}

}  // namespace pciemon::verify
