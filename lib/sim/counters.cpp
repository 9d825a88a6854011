#include "sim/counters.h"

#include <bit>
#include <cerrno>
#include <span>
#include <utility>
#include <vector>

#include "host/error.h"

namespace pciemon::sim {

class Counters::Group final : public perf::Group {
 public:
  Group(Counters& owner, Box& box, const std::vector<Counter>& counters, CounterDemand demand, perf::Priority priority)
      : owner_(owner), box_(box), demand_(demand), pinned_(priority == perf::Priority::kPinned) {
    counters_ = {storage_.begin(), std::ranges::copy(counters, storage_.begin()).out};
  }
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;
  ~Group() override { disable(); }

  void enable() override {
    if (enabled_) return;
    owner_.settle(box_);
    for (Counter& counter : counters_) counter.mark = counter.events_until(box_.settled);
    next_enabled_ = std::exchange(box_.enabled, this);
    enabled_ = true;
  }

  void disable() override {
    if (!enabled_) return;
    owner_.settle(box_);
    Group** link = &box_.enabled;
    while (*link != this) link = &(*link)->next_enabled_;
    *link = next_enabled_;
    enabled_ = false;
  }

  std::optional<perf::GroupCounts> read() override {
    if (enabled_) owner_.settle(box_);
    for (std::size_t i = 0; i < counters_.size(); ++i)
      reading_.counts[i] = static_cast<std::uint64_t>(counters_[i].count);
    return reading_;
  }

  void run(Duration time, TimePoint until, double share) {
    reading_.enabled += time;
    reading_.running += std::chrono::round<Duration>(time * share);
    for (Counter& counter : counters_) {
      // Rounding can make a sum of bursts fall by a hair, and a counter never does.
      const double before = std::exchange(counter.mark, std::max(counter.mark, counter.events_until(until)));
      counter.count += (counter.mark - before) * share;
    }
  }

  [[nodiscard]] const CounterDemand& demand() const { return demand_; }
  [[nodiscard]] bool pinned() const { return pinned_; }
  [[nodiscard]] Group* next_enabled() const { return next_enabled_; }

 private:
  Counters& owner_;
  Box& box_;
  Group* next_enabled_ = nullptr;
  std::span<Counter> counters_;
  CounterDemand demand_;
  bool pinned_;
  perf::GroupCounts reading_;
  bool enabled_ = false;
  std::array<Counter, perf::kMaxGroupSize> storage_;
};

void Counters::settle(Box& box) {
  const TimePoint now = clock_.now();
  CounterDemand demand;
  int groups = 0;
  bool any_pinned = false;
  for (const Group* group = box.enabled; group != nullptr; group = group->next_enabled(), ++groups) {
    demand += group->demand();
    any_pinned = any_pinned || group->pinned();
  }
  const double share = demand.fits() ? 1 : any_pinned ? 0 : 1.0 / groups;
  for (Group* group = box.enabled; group != nullptr; group = group->next_enabled())
    group->run(now - box.settled, now, group->pinned() ? 1 : share);
  box.settled = now;
}

double Counters::Counter::events_until(TimePoint now) const {
  double events = 0;
  for (std::uint64_t mask = selection.sources & sources->ever_set; mask != 0; mask &= mask - 1) {
    const Source& source = sources->each.at(static_cast<std::size_t>(std::countr_zero(mask)));
    events += selection.counts_requests ? source.requests(now) : source.moved(now) / selection.bytes_per_count;
  }
  for (unsigned parts = selection.config_read_parts; parts != 0; parts &= parts - 1)
    events += sources->config_reads.at(static_cast<std::size_t>(std::countr_zero(parts)));
  return events;
}

Counters::Counter Counters::decode(const perf::Pmu& pmu, const Die& die, const perf::Event& event) {
  const Processor& processor = board_.processor();
  if (pmu.type == kFabricType) {
    const auto [complex, selection] = decode_fabric(processor, event);
    return {&sources_[{die, complex}], selection};
  }
  if (pmu.type >= kRingPortTypes)
    return {&iommu_sources_[{die, static_cast<int>(pmu.type - kRingPortTypes)}], decode_ring_port(event)};
  if (pmu.type >= kSliceTypes) return {&host_sources_[die.socket], decode_slice(processor, event)};
  if (pmu.type >= kMemoryTypes) return {&host_sources_[die.socket], decode_memory(processor, event)};
  if (const auto iommu = pmu.type < kFreeRunningTypes ? decode_iommu(processor, event) : std::nullopt)
    return {&iommu_sources_[{die, static_cast<int>(pmu.type - kIioTypes)}], *iommu};
  if (pmu.type >= kUpiTypes) return {&upi_sources_[die.socket], decode_upi(event)};
  if (pmu.type < kFreeRunningTypes)
    return {&sources_[{die, static_cast<int>(pmu.type - kIioTypes)}], decode_programmable(processor, event)};
  const auto selection = decode_free_running(processor, event);
  if (!selection) throw system_failure("open an event of " + pmu.name, EINVAL);
  return {&sources_[{die, processor.unit_of_free_running(static_cast<int>(pmu.type - kFreeRunningTypes)).value_or(-1)}],
          *selection};
}

std::unique_ptr<perf::Group> Counters::open(const perf::Pmu& pmu, int cpu, std::span<const perf::Event> events,
                                            perf::Priority priority) {
  const Die die = board_.die_of_cpu(cpu);
  const bool free_running = pmu.type >= kFreeRunningTypes && pmu.type < kUpiTypes;
  std::vector<Counter> counters;
  CounterDemand demand;
  for (const perf::Event& event : events) {
    counters.push_back(decode(pmu, die, event));
    if (!free_running) demand += counters_needed(board_.processor(), event);
  }
  if (!demand.fits() || events.size() > perf::kMaxGroupSize)
    throw system_failure("open an event of " + pmu.name, EINVAL);
  return std::make_unique<Group>(*this, boxes_[{die, pmu.type}], counters, demand, priority);
}

void Counters::replace(Sources& sources, std::size_t index, const Traffic& traffic) {
  Source& source = sources.each.at(index);
  sources.ever_set |= std::uint64_t{1} << index;
  const TimePoint now = clock_.now();
  source.before = source.moved(now);
  source.traffic = traffic;
  source.since = now;
}

void Counters::set_request_bytes(const Wire& wire, double bytes) {
  Source& source = sources_[wire.stack].each.at(source_index(wire.part, kDmaRead));
  source.requests_before = source.requests(clock_.now());
  source.moved_when_sized = source.moved(clock_.now());
  source.request_bytes = bytes;
}

void Counters::set_traffic(const Wire& wire, Flow flow, const Traffic& traffic) {
  replace(sources_[wire.stack], source_index(wire.part, flow), traffic);
}

void Counters::count_reads(const std::string& path, unsigned times) {
  const auto wire = config_files_.find(path);
  if (wire == config_files_.end()) return;
  sources_[wire->second.stack].config_reads.at(static_cast<std::size_t>(wire->second.part)) += times;
}

void Counters::set_upi_traffic(int socket, const Traffic& traffic) { replace(upi_sources_[socket], 0, traffic); }

void Counters::set_host_traffic(int socket, HostFigure figure, const Traffic& traffic) {
  replace(host_sources_[socket], figure, traffic);
}

void Counters::set_iommu_events(const StackId& stack, HostFigure figure, const Traffic& traffic) {
  replace(iommu_sources_[stack], figure, traffic);
}

double Counters::moved(const Wire& wire, Flow flow) {
  return sources_[wire.stack].each.at(source_index(wire.part, flow)).moved(clock_.now());
}

}  // namespace pciemon::sim
