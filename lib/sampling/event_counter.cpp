#include "sampling/event_counter.h"

#include <fmt/format.h>

#include <algorithm>

#include "host/error.h"
#include "host/log.h"
#include "iio/encoding.h"
#include "perf/libpfm.h"

namespace pciemon::sampling {
namespace {

void add_sources(const iio::Uncore& uncore, const std::string& name, const perf::Pmu& pmu, const perf::Event& event,
                 std::vector<EventSource>& sources) {
  for (const int cpu : pmu.cpus) {
    const auto die = uncore.die_of_cpu.find(cpu);
    if (die != uncore.die_of_cpu.end()) sources.push_back({name, pmu, cpu, die->second, event});
  }
}

std::string name_of_pmu_type(const FileTree& sysfs, std::uint32_t type) {
  for (const auto& name : sysfs.list(perf::kPmuFolder)) {
    if (sysfs.read_integer<std::uint32_t>(fmt::format("{}/{}/type", perf::kPmuFolder, name)) == type) return name;
  }
  return fmt::format("type {}", type);
}

void add_custom_sources(const FileTree& sysfs, const iio::Uncore& uncore, const CustomEvent& custom,
                        std::vector<EventSource>& sources) {
  std::optional<perf::NamedEvent> named;
  if (!custom.libpfm_name.empty()) named = perf::encode_for_this_machine(custom.libpfm_name);
  std::string family = named ? name_of_pmu_type(sysfs, named->pmu_type) : custom.pmu;
  if (named && !perf::names_one_unit(custom.libpfm_name)) family = perf::family_of(family);
  const auto pmus = family.starts_with("uncore_") ? perf::find_pmus(sysfs, family) : std::vector<perf::Pmu>{};
  if (pmus.empty()) throw Error(fmt::format("'{}' is not an uncore PMU of this machine", family));
  for (const perf::Pmu& pmu : pmus) {
    add_sources(uncore, custom.name, pmu, named ? named->event : perf::encode(pmu, custom.fields), sources);
  }
}

}  // namespace

std::vector<EventSource> find_event_sources(const FileTree& sysfs, const iio::Uncore& uncore,
                                            const Settings& settings) {
  std::vector<EventSource> sources;
  try {
    for (const perf::Pmu& pmu : uncore.upi) {
      if (settings.upi) add_sources(uncore, "", pmu, iio::encode_upi_data_sent(pmu), sources);
    }
  } catch (const Error& error) {
    log::warning(fmt::format("UPI traffic is not counted: {}", error.what()));
  }
  for (const CustomEvent& custom : settings.events) {
    try {
      add_custom_sources(sysfs, uncore, custom, sources);
    } catch (const Error& error) {
      log::warning(fmt::format("event '{}' is not counted: {}", custom.name, error.what()));
    }
  }
  return sources;
}

estimate::FlowEstimator& EventTotals::start(const EventSource& source, TimePoint now) {
  estimate::FlowEstimator& total =
      by_name_and_socket_[{source.name, source.die.socket}][{source.die.index, source.pmu.name}];
  total.start(now);
  return total;
}

void EventTotals::report(Snapshot& snapshot) const {
  for (const auto& [key, units] : by_name_and_socket_) {
    EventTotal total{key.first, key.second, 0, {}};
    const auto online = [&](const Stack& stack) { return stack.id.die.socket == total.socket; };
    if (std::ranges::none_of(snapshot.machine->stacks, online)) continue;
    for (const auto& entry : units) {
      total.amount += entry.second.bytes();
      total.observed += entry.second.seen().time / std::ssize(units);
    }
    if (total.name.empty()) total.amount *= iio::kUpiBytesPerCount;
    (total.name.empty() ? snapshot.upi_bytes : snapshot.events).push_back(std::move(total));
  }
}

EventCounter::EventCounter(OpenGroup group, estimate::FlowEstimator& total, Statistics& statistics)
    : group_(std::move(group)), total_(&total), statistics_(&statistics) {
  group_.enable();
}

void EventCounter::collect(TimePoint now) {
  const auto reading = dead_ ? std::nullopt : group_.take();
  dead_ = !reading;
  if (!reading) return;
  estimate::Span span{now, reading->enabled, true, Progress{static_cast<double>(reading->counts[0]), reading->running}};
  if (!estimate::is_possible(*span.bytes, kMostEventsPerSecond)) {
    ++statistics_->impossible_counts;
    span.bytes.reset();
  }
  total_->add(span, kMostEventsPerSecond);
}

}  // namespace pciemon::sampling
