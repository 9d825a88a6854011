#include "sim/counters.h"

#include <bit>
#include <cerrno>
#include <span>
#include <utility>

#include "host/error.h"

namespace pciemon::sim {
namespace {

constexpr unsigned kDeviceRequests = 0x83;  // counters 0 and 1
constexpr unsigned kCpuRequests = 0xc0;     // counters 2 and 3

unsigned code_of(const perf::Event& event) { return event[0] & 0xffU; }
unsigned umask_of(const perf::Event& event) { return event[0] >> 8U & 0xffU; }

std::vector<Flow> flows_of(const perf::Event& event) {
  struct Selector {
    unsigned code;
    unsigned umask;
    Flow flow;
  };
  constexpr std::array<Selector, 6> kSelectors{{{kDeviceRequests, 1, kDmaWrite},
                                                {kDeviceRequests, 2, kPeerWrite},
                                                {kDeviceRequests, 4, kDmaRead},
                                                {kDeviceRequests, 8, kPeerRead},
                                                {kCpuRequests, 1, kMmioWrite},
                                                {kCpuRequests, 4, kMmioRead}}};
  std::vector<Flow> flows;
  for (const Selector& selector : kSelectors) {
    if (selector.code == code_of(event) && (selector.umask & umask_of(event)) != 0) flows.push_back(selector.flow);
  }
  return flows;
}

std::size_t index_of(int part, Flow flow) { return flow * 8 + static_cast<std::size_t>(part); }
std::uint64_t bit_of(int part, Flow flow) { return std::uint64_t{1} << index_of(part, flow); }

struct Demand {
  int device_requests = 0;
  int cpu_requests = 0;
  int counters = 0;

  [[nodiscard]] bool fits() const { return device_requests <= 2 && cpu_requests <= 2 && counters <= 4; }
  void operator+=(const Demand& other) {
    device_requests += other.device_requests;
    cpu_requests += other.cpu_requests;
    counters += other.counters;
  }
};

}  // namespace

class Counters::Group final : public perf::Group {
 public:
  Group(Counters& owner, Box& box, const std::vector<Counter>& counters, Demand demand, perf::Priority priority)
      : owner_(owner), box_(box), demand_(demand), pinned_(priority == perf::Priority::kPinned) {
    counters_ = {storage_.begin(), std::ranges::copy(counters, storage_.begin()).out};
    box_.groups.push_back(this);
    owner_.open_events_ += counters_.size();
  }
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;
  ~Group() override {
    disable();
    std::erase(box_.groups, this);
    owner_.open_events_ -= counters_.size();
  }

  void enable() override {
    if (enabled_ || torn_down_) return;
    owner_.settle(box_);
    for (Counter& counter : counters_) counter.mark = counter.events_until(box_.settled);
    next_enabled_ = std::exchange(box_.enabled, this);
    enabled_ = true;
    programmed_ = true;
  }

  void disable() override {
    if (!enabled_) return;
    owner_.settle(box_);
    Group** link = &box_.enabled;
    while (*link != this) link = &(*link)->next_enabled_;
    *link = next_enabled_;
    enabled_ = false;
  }

  std::optional<perf::Reading> read() override {
    if (torn_down_) return std::nullopt;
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
      if (programmed_) counter.count += (counter.mark - before) * share;
    }
  }

  void tear_down() {
    disable();
    torn_down_ = true;
  }

  // The kernel takes differences modulo 2^48, so a counter that was reset seems to have nearly wrapped.
  void rewrite() {
    for (Counter& counter : counters_) counter.count += 0x1p48 - 1e6;
    programmed_ = false;
  }

  [[nodiscard]] const Demand& demand() const { return demand_; }
  [[nodiscard]] bool pinned() const { return pinned_; }
  [[nodiscard]] Group* next_enabled() const { return next_enabled_; }

 private:
  Counters& owner_;
  Box& box_;
  Group* next_enabled_ = nullptr;
  std::span<Counter> counters_;
  Demand demand_;
  bool pinned_;
  perf::Reading reading_;
  bool enabled_ = false;
  bool programmed_ = false;
  bool torn_down_ = false;
  std::array<Counter, perf::kMaxGroupSize> storage_;
};

void Counters::settle(Box& box) {
  const TimePoint now = clock_.now();
  Demand demand;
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
  double events = sources->moved(mask, now) / bytes_per_count;
  for (unsigned parts = config_read_parts; parts != 0; parts &= parts - 1)
    events += sources->config_reads.at(static_cast<std::size_t>(std::countr_zero(parts)));
  return events;
}

double Counters::Sources::moved(std::uint64_t mask, TimePoint now) const {
  double bytes = 0;
  for (mask &= ever_set; mask != 0; mask &= mask - 1)
    bytes += each.at(static_cast<std::size_t>(std::countr_zero(mask))).moved(now);
  return bytes;
}

Counters::Counter Counters::decode(const perf::Pmu& pmu, const Die& die, const perf::Event& event) {
  const StackId stack{die, pmu.number};
  const int parts = board_.processor().parts;
  if (pmu.type >= kUpiTypes) {
    const bool is_data = code_of(event) == 0x02 && umask_of(event) == 0x0f;
    return {&upi_sources_[die.socket], is_data ? 1U : 0U,
            64.0 / 9 * kUpiLinks};  // the links share the socket's data evenly
  }
  if (pmu.type >= kFreeRunningTypes) {
    const int part = static_cast<int>(umask_of(event)) - 0x20;
    if (code_of(event) != 0xff || part < 0 || part >= parts)
      throw system_failure("open an event of " + pmu.name, EINVAL);
    return {&sources_[stack], bit_of(part, kDmaWrite) | bit_of(part, kPeerWrite) | bit_of(part, kMmioRead),
            parts == 4 ? 4.0 : 32.0};
  }
  Counter counter{&sources_[stack]};
  const bool all_classes = (event[0] >> (parts == 4 ? 44U : 48U) & 7U) == 7;
  for (int part = 0; all_classes && part < parts; ++part) {
    if ((event[0] >> static_cast<unsigned>(36 + part) & 1U) == 0) continue;
    for (const Flow flow : flows_of(event)) counter.mask |= bit_of(part, flow);
    const bool is_old = board_.processor().is_before_sapphire_rapids();
    const bool requests = is_old && code_of(event) == 0xc1 && umask_of(event) == 0x40;
    const bool completions = !is_old && code_of(event) == 0x84 && umask_of(event) == 0x80;
    if (requests || completions) counter.config_read_parts |= 1U << static_cast<unsigned>(part);
    if (completions) {
      counter.mask |= bit_of(part, kMmioRead);
      counter.bytes_per_count = 64;
    }
  }
  return counter;
}

std::unique_ptr<perf::Group> Counters::open(const perf::Pmu& pmu, int cpu, std::span<const perf::Event> events,
                                            perf::Priority priority) {
  const std::string operation = "open an event of " + pmu.name;
  if (!privileged_) throw system_failure(operation, EACCES);
  if (open_events_ + events.size() > descriptor_limit_) throw system_failure(operation, EMFILE);
  const Die die = board_.die_of_cpu(cpu);
  const bool free_running = pmu.type >= kFreeRunningTypes && pmu.type < kUpiTypes;
  std::vector<Counter> counters;
  Demand demand;
  for (const perf::Event& event : events) {
    counters.push_back(decode(pmu, die, event));
    if (!free_running) demand += {code_of(event) == kDeviceRequests ? 1 : 0, code_of(event) == kCpuRequests ? 1 : 0, 1};
  }
  if (!demand.fits() || events.size() > perf::kMaxGroupSize) throw system_failure(operation, EINVAL);
  // A free-running counter competes with no other, so it is a box by itself.
  const std::uint32_t box = pmu.type + (free_running ? umask_of(events.front()) << 16U : 0);
  return std::make_unique<Group>(*this, boxes_[{die, box}], counters, demand, priority);
}

void Counters::replace(Sources& sources, std::size_t index, const Traffic& traffic) {
  Source& source = sources.each.at(index);
  sources.ever_set |= std::uint64_t{1} << index;
  const TimePoint now = clock_.now();
  source = {traffic, now, source.moved(now)};
}

void Counters::set_traffic(const Wire& wire, Flow flow, const Traffic& traffic) {
  replace(sources_[wire.stack], index_of(wire.part, flow), traffic);
}

void Counters::count_reads(const std::string& path, unsigned times) {
  const auto wire = config_files_.find(path);
  if (wire == config_files_.end()) return;
  sources_[wire->second.stack].config_reads.at(static_cast<std::size_t>(wire->second.part)) += times;
}

void Counters::set_upi_traffic(int socket, const Traffic& traffic) { replace(upi_sources_[socket], 0, traffic); }

double Counters::moved(const Wire& wire, Flow flow) {
  return sources_[wire.stack].moved(bit_of(wire.part, flow), clock_.now());
}

template <typename Action>
void Counters::for_each_group(const Die& die, Action action) {
  for (auto& [key, box] : boxes_) {
    if (key.first == die) std::ranges::for_each(box.groups, action);
  }
}

void Counters::migrate(const Die& die) {
  for_each_group(die, [](Group* group) { group->enable(); });
}

void Counters::tear_down(const Die& die) {
  for_each_group(die, [](Group* group) { group->tear_down(); });
}

void Counters::rewrite_registers(const StackId& stack) {
  Box& box = boxes_[{stack.die, kIioTypes + static_cast<unsigned>(stack.unit)}];
  settle(box);
  for (Group* group = box.enabled; group != nullptr; group = group->next_enabled()) group->rewrite();
}

}  // namespace pciemon::sim
