#include "iio/gauges.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "host/error.h"
#include "iio/encoding.h"
#include "iio/host_events.h"

namespace pciemon::iio {
namespace {

using verify::Counter;

class PinnedGauges final : public verify::Gauges {
 public:
  PinnedGauges(const FileTree& sysfs, perf::Perf& perf, const Machine& machine)
      : perf_(perf), machine_(machine), uncore_(uncore_of(machine)), host_plan_(plan_host(sysfs, uncore_, {})) {}

  [[nodiscard]] std::vector<Counter> of_stacks(const std::vector<StackId>& stacks) const override {
    const Generation& generation = *uncore_.generation;
    std::vector<Counter> counters;
    std::set<Die> dies;
    for (const StackId& stack : stacks) {
      for (const Flow flow : {kDmaRead, kDmaWrite, kMmioRead})
        counters.push_back({Counter::Kind::kBytes, stack, all_parts(generation.parts), flow});
      if (!generation.free_running.counts_reads)
        counters.push_back({Counter::Kind::kRequests, stack, all_parts(generation.parts), kDmaRead});
      dies.insert(stack.die);
    }
    for (const Die& die : dies) {
      for (const perf::Pmu& unit : uncore_.free_running) {
        for (const FreeRunningEvent& event : free_running_events(generation))
          counters.push_back({Counter::Kind::kFreeRunning, {die, unit.number}, mask_of(event.part), event.flow});
      }
    }
    return counters;
  }

  [[nodiscard]] std::vector<Counter> of_socket(int socket) const override {
    std::set<Counter> counters;
    for (const sources::SocketFamily& family : host_plan_) {
      for (const sources::SocketGroup& group : family.groups) {
        for (const sources::SocketEvent& event : group.events)
          counters.insert({Counter::Kind::kHost, {{socket, 0}, 0}, 0, event.figure});
      }
    }
    return {counters.begin(), counters.end()};
  }

  void watch(const std::vector<Counter>& counters) override {
    groups_.clear();
    for (const Counter& counter : counters) plan(counter);
    if (!counters.empty()) perf_.reserve(groups_.size() * perf::kMaxGroupSize);
    for (auto& [unit, group] : groups_) {
      try {
        group.open = perf_.open(*group.pmu, cpu_of(unit.first), group.events, group.priority);
        group.open->enable();
        group.last = group.open->read();
      } catch (const Error& error) {
        if (!perf::means_that_the_unit_is_absent(error)) throw;
      }
    }
  }

  verify::Counts take() override {
    verify::Counts counts;
    for (auto& entry : groups_) {
      Group& group = entry.second;
      if (!group.open) continue;
      const auto before = std::exchange(group.last, group.open->read());
      const Duration time = before && group.last ? group.last->enabled - before->enabled : Duration::zero();
      const bool ran = time > Duration::zero() && group.last->running - before->running >= time;
      for (std::size_t i = 0; i < group.meanings.size(); ++i) {
        const auto& [counter, bytes_per_count] = group.meanings[i];
        Progress& sum = counts.try_emplace(counter, Progress{0, time}).first->second;
        if (ran) sum.amount += static_cast<double>(group.last->counts.at(i) - before->counts.at(i)) * bytes_per_count;
        if (!ran) sum.time = {};
      }
    }
    return counts;
  }

 private:
  struct Group {
    const perf::Pmu* pmu = nullptr;
    perf::Priority priority = perf::Priority::kPinned;
    std::vector<perf::Event> events;
    std::vector<std::pair<Counter, double>> meanings;  // with the bytes of one count
    std::unique_ptr<perf::Group> open;
    std::optional<perf::GroupCounts> last;
  };

  [[nodiscard]] int cpu_of(const Die& die) const {
    return std::ranges::find(machine_.stacks, die, [](const Stack& stack) { return stack.id.die; })->cpu;
  }

  void add(const Die& die, const perf::Pmu& pmu, const perf::Event& event, const Counter& counter, double scale) {
    Group& group = groups_[{die, pmu.type}];
    group.pmu = &pmu;
    if (counter.kind == Counter::Kind::kFreeRunning) group.priority = perf::Priority::kShared;  // they have no rivals
    group.events.push_back(event);
    group.meanings.emplace_back(counter, scale);
  }

  void plan(const Counter& counter) {
    const Generation& generation = *uncore_.generation;
    const auto flow = static_cast<Flow>(counter.what);
    if (counter.kind == Counter::Kind::kHost) return plan_figure_of_socket(counter);
    if (counter.kind == Counter::Kind::kFreeRunning) {
      const perf::Pmu& pmu = *find_unit(uncore_.free_running, counter.unit.unit);
      return add(counter.unit.die, pmu, encode_free_running(pmu, {flow, std::countr_zero(counter.parts)}), counter,
                 generation.free_running.bytes_per_count);
    }
    const perf::Pmu& pmu = *find_unit(uncore_.iio, counter.unit.unit);
    const bool counts_bytes = counter.kind == Counter::Kind::kBytes;
    const PlannedEvent event{counts_bytes ? Measure::kBytes : Measure::kRequests, {flow}, counter.parts};
    add(counter.unit.die, pmu, encode(generation, pmu, event), counter,
        counts_bytes ? kBytesPerCount : kBytesPerRequest);
  }

  void plan_figure_of_socket(const Counter& counter) {
    std::set<Die> dies;
    for (const Stack& stack : machine_.stacks) {
      if (stack.id.die.socket == counter.unit.die.socket) dies.insert(stack.id.die);
    }
    for (const sources::SocketFamily& family : host_plan_) {
      for (const sources::SocketGroup& group : family.groups) {
        for (const sources::SocketEvent& event : group.events) {
          if (event.figure != counter.what) continue;
          for (const Die& die : dies) add(die, group.pmu, event.event, counter, event.amount_per_count);
        }
      }
    }
  }

  perf::Perf& perf_;
  const Machine& machine_;
  const Uncore& uncore_;
  std::vector<sources::SocketFamily> host_plan_;
  std::map<std::pair<Die, std::uint32_t>, Group> groups_;  // by die and PMU
};

}  // namespace

std::unique_ptr<verify::Gauges> make_gauges(const FileTree& sysfs, perf::Perf& perf, const Machine& machine) {
  return std::make_unique<PinnedGauges>(sysfs, perf, machine);
}

}  // namespace pciemon::iio
