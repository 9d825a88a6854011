#include "iio/counting/free_running.h"

#include <cmath>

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

perf::Reading FreeRunningUnits::read(int unit) {
  Unit& own = units_.at(unit);
  // If the kernel has torn the group down, the stack's own groups went with it, and report that.
  if (!own.is_fresh) own.latest = own.group.read_totals().value_or(own.latest);
  own.is_fresh = true;
  return own.latest;
}

void FreeRunningUnits::forget_readings() {
  for (auto& entry : units_) entry.second.is_fresh = false;
}

FreeRunningProxies::FreeRunningProxies(FreeRunningUnits& units, int stack_unit, std::size_t events)
    : units_(&units), match_(events > 0 ? units.candidates_for(stack_unit) : std::vector<int>{}) {
  read();
  window_start_ = latest_;
  span_starts_.assign(events, latest_);
}

void FreeRunningProxies::read() {
  std::erase_if(latest_, [&](const auto& entry) { return std::ranges::count(match_.candidates(), entry.first) == 0; });
  for (const int unit : match_.candidates()) latest_[unit] = units_->read(unit);
}

// Empty if the search has started over since `from`, so that some candidates were not read then.
estimate::FreeRunningMatch::Counted FreeRunningProxies::counted(const Readings& from, const Readings& to,
                                                                std::size_t event) const {
  estimate::FreeRunningMatch::Counted all;
  for (const int unit : match_.candidates()) {
    const auto first = from.find(unit);
    const auto last = to.find(unit);
    if (first == from.end() || last == to.end()) return {};
    const auto counts = static_cast<double>(last->second.counts.at(event) - first->second.counts.at(event));
    all.push_back({counts * units_->kind().bytes_per_count, last->second.enabled - first->second.enabled});
  }
  return all;
}

FreeRunningProxies::Result FreeRunningProxies::between(const Readings& from, const Readings& to,
                                                       std::size_t event) const {
  const auto all = counted(from, to, event);
  if (all.empty()) return {{estimate::FreeRunningMatch::Answer::Kind::kTrickle}, {}};
  return {match_.answer(all), all.front().time};
}

void FreeRunningProxies::compare(std::size_t event, Progress bytes, double at_the_edges) {
  if (const auto all = counted(window_start_, latest_, event); !all.empty()) match_.compare(bytes, all, at_the_edges);
}

bool FreeRunningProxies::may_have_wrapped(Duration length, double ceiling) const {
  return ceiling * to_seconds(length) >= std::ldexp(units_->kind().bytes_per_count, units_->kind().bits);
}

}  // namespace pciemon::iio
