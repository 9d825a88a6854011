#include "iio/counting/free_running.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/error.h"
#include "host/log.h"
#include "iio/encoding.h"

namespace pciemon::iio {

FreeRunningUnits::FreeRunningUnits(perf::Perf& perf, const Uncore& uncore, int cpu, Statistics& statistics)
    : kind_(uncore.generation->free_running) {
  for (const perf::Pmu& pmu : uncore.free_running) {
    try {
      std::vector<perf::Event> events;
      for (const FreeRunningEvent& event : free_running_events(*uncore.generation))
        events.push_back(encode_free_running(pmu, event));
      sampling::OpenGroup group(perf.open(pmu, cpu, events, perf::Priority::kShared), statistics);
      group.enable();
      units_.emplace(pmu.number, Unit{std::move(group)});
    } catch (const Error& error) {
      log::debug(std::string(error.what()) + "; its stack takes turns instead");
    }
  }
}

std::vector<int> FreeRunningUnits::candidates_for(int stack_unit) const {
  std::vector<int> numbers;
  for (const auto& entry : units_) {
    if (!kind_.numbered_like_its_stack || entry.first == stack_unit) numbers.push_back(entry.first);
  }
  return numbers;
}

const perf::GroupCounts& FreeRunningUnits::read(int unit) {
  Unit& own = units_.at(unit);
  // If the kernel has torn the group down, the stack's own groups went with it, and report that.
  if (std::exchange(own.read_on, occasion_) != occasion_) own.latest = own.group.read_totals().value_or(own.latest);
  return own.latest;
}

FreeRunningProxies::FreeRunningProxies(FreeRunningUnits& units, int stack_unit, std::size_t events)
    : units_(&units), match_(events > 0 ? units.candidates_for(stack_unit) : std::vector<int>{}) {
  read();
  window_start_ = latest_;
  span_starts_.assign(events, latest_);
}

void FreeRunningProxies::read() {
  std::vector<OfAUnit> readings;
  readings.reserve(match_.candidates().size());
  for (const int unit : match_.candidates()) readings.push_back({unit, units_->read(unit)});
  latest_ = std::make_shared<const std::vector<OfAUnit>>(std::move(readings));
}

// Empty if the search has started over since `from`, so that some candidates were not read then.
const estimate::FreeRunningMatch::Counted& FreeRunningProxies::counted(const Readings& from, const Readings& to,
                                                                       std::size_t event) {
  counted_.clear();
  for (const int unit : match_.candidates()) {
    const auto first = std::ranges::find(*from, unit, &OfAUnit::unit);
    const auto last = std::ranges::find(*to, unit, &OfAUnit::unit);
    if (first == from->end() || last == to->end()) return counted_ = {};
    const auto counts = static_cast<double>(last->totals.counts.at(event) - first->totals.counts.at(event));
    counted_.push_back({counts * units_->kind().bytes_per_count, last->totals.enabled - first->totals.enabled});
  }
  return counted_;
}

FreeRunningProxies::Result FreeRunningProxies::between(const Readings& from, const Readings& to, std::size_t event) {
  const auto& all = counted(from, to, event);
  if (all.empty()) return {};
  return {match_.answer(all), all.front().time};
}

void FreeRunningProxies::compare(std::size_t event, Progress bytes, double at_the_edges) {
  if (const auto& all = counted(window_start_, latest_, event); !all.empty()) match_.compare(bytes, all, at_the_edges);
}

bool FreeRunningProxies::may_have_wrapped(Duration length, double ceiling) const {
  return ceiling * to_seconds(length) >= std::ldexp(units_->kind().bytes_per_count, units_->kind().bits);
}

}  // namespace pciemon::iio
