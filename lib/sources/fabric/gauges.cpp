#include "fabric/gauges.h"

#include <algorithm>

#include "fabric/events.h"
#include "sampling/open_group.h"

namespace pciemon::fabric {
namespace {

using verify::Counter;

Counter counter_of(const StackId& complex, Flow flow) {
  return {Counter::Kind::kBytes, complex, verify::part_mask(0), flow};
}

class ComplexGauges final : public verify::Gauges {
 public:
  ComplexGauges(perf::Perf& perf, const Machine& machine) : perf_(perf), machine_(machine) {}

  [[nodiscard]] std::vector<Counter> of_stacks(const std::vector<StackId>& stacks) const override {
    std::vector<Counter> counters;
    for (const StackId& complex : stacks) {
      for (const Flow flow : kCountedFlows) counters.push_back(counter_of(complex, flow));
    }
    return counters;
  }

  [[nodiscard]] std::vector<Counter> of_socket(int /*socket*/) const override { return {}; }

  void watch(const std::vector<Counter>& counters) override {
    groups_.clear();
    const perf::Pmu& pmu = fabric_of(machine_).pmu;
    for (const Stack& stack : machine_.stacks) {
      if (std::ranges::count(counters, stack.id, &Counter::unit) == 0) continue;
      auto group = perf_.open(pmu, stack.cpu, events().encode(pmu, stack.id.unit), perf::Priority::kPinned);
      groups_.try_emplace(stack.id, std::move(group), statistics_).first->second.enable();
    }
  }

  verify::Counts take() override {
    verify::Counts counts;
    for (auto& [complex, group] : groups_) {
      const auto reading = group.take();
      const bool ran_all_the_time = reading && reading->running >= reading->enabled;
      for (const Flow flow : kCountedFlows)
        counts[counter_of(complex, flow)] = ran_all_the_time ? events().bytes_of(*reading, flow) : Progress{};
    }
    return counts;
  }

 private:
  [[nodiscard]] DmaEvents events() const { return DmaEvents::for_all_dma(*fabric_of(machine_).generation); }

  perf::Perf& perf_;
  const Machine& machine_;
  Statistics statistics_;
  std::map<StackId, sampling::OpenGroup> groups_;
};

}  // namespace

std::unique_ptr<verify::Gauges> make_gauges(perf::Perf& perf, const Machine& machine) {
  return std::make_unique<ComplexGauges>(perf, machine);
}

}  // namespace pciemon::fabric
