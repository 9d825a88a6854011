#include "sampling/host_counters.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "host/error.h"
#include "host/log.h"
#include "sampling/event_counter.h"

namespace pciemon::sampling {
namespace {

constexpr double kBytesInATransfer = 8;

bool is_dram(HostFigure figure) { return figure == kDramRead || figure == kDramWrite; }
bool is_iommu(HostFigure figure) { return figure == kIommuMisses || figure == kIommuWalkReads; }

}  // namespace

estimate::FlowEstimator& HostTotals::of(const Die& die, const perf::Pmu& pmu, const iio::HostEvent& event) {
  const auto stack = is_iommu(event.figure) ? std::optional(StackId{die, pmu.number}) : std::nullopt;
  Source& source = sources_[{die.socket, stack, event.figure}][{die.index, pmu.name, event.event}];
  source.amount_per_count = event.amount_per_count;
  return source.counts;
}

void HostTotals::report(const iio::Generation& generation, const Settings& settings, bool details,
                        Snapshot& snapshot) const {
  for (const auto& [place, sources] : sources_) {
    HostCount count{std::get<HostFigure>(place), std::get<int>(place), std::get<std::optional<StackId>>(place)};
    count.is_continuous = is_dram(count.figure) || (is_iommu(count.figure) ? settings.iommu : settings.ddio);
    const auto is_online = [&](const Stack& stack) { return stack.id.die.socket == count.socket; };
    if (!(count.is_continuous || details) || std::ranges::none_of(snapshot.machine->stacks, is_online)) continue;

    std::set<std::pair<int, std::string>> units_in_use;
    for (const auto& [unit, source] : sources) {
      const Progress counted = source.counts.uncorrected();
      count.progress =
          count.progress + Progress{counted.amount * source.amount_per_count, counted.time / std::ssize(sources)};
      if (counted.amount > 0) units_in_use.emplace(std::get<int>(unit), std::get<std::string>(unit));
    }
    // A running socket always uses its memory, so there a zero shows that the event does not work.
    const bool zero_proves_nothing =
        is_dram(count.figure) || (is_iommu(count.figure) && generation.host.iommu_counter_is_disputed);
    if (count.progress.time <= Duration::zero() || (units_in_use.empty() && zero_proves_nothing)) continue;
    if (count.figure == kDramRead) {
      count.ceiling = static_cast<double>(units_in_use.size()) * generation.host.top_memory_transfers_per_second *
                      kBytesInATransfer;
    }
    snapshot.host.push_back(count);
  }
}

HostCounter::HostCounter(OpenGroup group, std::vector<estimate::FlowEstimator*> totals, bool on_request, TimePoint now)
    : group_(std::move(group)), totals_(std::move(totals)), on_request_(on_request) {
  if (!on_request_) start(now);
}

void HostCounter::start(TimePoint now) {
  for (estimate::FlowEstimator* total : totals_) total->start(now);
  group_.enable();
  running_ = true;
}

void HostCounter::set_details(bool wanted, TimePoint now) {
  if (!on_request_ || wanted == running_) return;
  if (wanted) return start(now);
  group_.disable();
  collect(now);
  running_ = false;
}

void HostCounter::collect(TimePoint now) {
  const auto reading = running_ ? group_.take() : std::nullopt;
  running_ = reading.has_value();
  for (std::size_t i = 0; reading && i < totals_.size(); ++i) {
    estimate::Span span{now, reading->enabled, true,
                        Progress{static_cast<double>(reading->counts.at(i)), reading->running}};
    if (!estimate::is_possible(*span.bytes, kMostEventsPerSecond)) span.bytes.reset();
    totals_[i]->add(span, kMostEventsPerSecond);
  }
}

std::size_t HostPlan::count_events() const {
  std::size_t events = 0;
  for (const iio::HostGroup& group : dram) events += group.events.size();
  for (const iio::HostGroup& group : ddio) events += group.events.size();
  return events;
}

HostPlan plan_host(const FileTree& sysfs, const iio::Uncore& uncore, const Settings& settings) {
  const auto planned = [&](const char* family, auto plan) {
    try {
      return plan(*uncore.generation, perf::find_pmus(sysfs, family));
    } catch (const Error& error) {
      log::warning(fmt::format("nothing is counted on {}: {}", family, error.what()));
      return std::vector<iio::HostGroup>();
    }
  };
  HostPlan plan;
  if (settings.dram) plan.dram = planned("uncore_imc", iio::plan_dram);
  if (settings.ddio || settings.details_on_request) plan.ddio = planned("uncore_cha", iio::plan_ddio);
  return plan;
}

}  // namespace pciemon::sampling
