#include "support/faulty_counters.h"

#include <algorithm>
#include <cerrno>
#include <utility>

#include "host/error.h"

namespace pciemon::test {

class FaultyCounters::Group final : public perf::Group {
 public:
  Group(FaultyCounters& owner, std::unique_ptr<perf::Group> sound, std::vector<double> scales, Die on_die,
        std::uint32_t of_pmu_type)
      : die(on_die), pmu_type(of_pmu_type), owner_(owner), sound_(std::move(sound)), scales_(std::move(scales)) {
    owner_.groups_.push_back(this);
    owner_.open_events_ += scales_.size();
  }
  ~Group() override {
    std::erase(owner_.groups_, this);
    owner_.open_events_ -= scales_.size();
  }

  void enable() override {
    owner_.on_call();
    start();
  }

  void disable() override {
    owner_.on_call();
    stop();
  }

  std::optional<perf::GroupCounts> read() override {
    owner_.on_call();
    if (torn_down_) return std::nullopt;
    catch_up();
    const Duration lag = enabled_ ? owner_.reading_lag() : Duration::zero();
    reported_.enabled = std::max(reported_.enabled, truth_.enabled - lag);
    reported_.running = std::max(reported_.running, truth_.running - lag);
    for (std::size_t i = 0; i < scales_.size(); ++i) reported_.counts.at(i) = static_cast<std::uint64_t>(counts_.at(i));
    return reported_;
  }

  void start() {
    if (enabled_ || torn_down_) return;
    if (!programmed_) catch_up();
    sound_->enable();
    enabled_ = true;
    programmed_ = true;
  }

  void tear_down() {
    stop();
    torn_down_ = true;
  }

  // The kernel takes differences modulo 2^48, so a counter that was reset seems to have nearly wrapped.
  void rewrite() {
    if (!enabled_) return;
    catch_up();
    for (double& count : counts_) count += 0x1p48 - 1e6;
    programmed_ = false;
  }

  const Die die;
  const std::uint32_t pmu_type;

 private:
  void stop() {
    sound_->disable();
    enabled_ = false;
  }

  // Adds what the sound counters have counted since the last call. A group that is not programmed misses that.
  void catch_up() {
    const perf::GroupCounts before = std::exchange(truth_, sound_->read().value());
    for (std::size_t i = 0; programmed_ && i < scales_.size(); ++i)
      counts_.at(i) += scales_[i] * static_cast<double>(truth_.counts.at(i) - before.counts.at(i));
  }

  FaultyCounters& owner_;
  std::unique_ptr<perf::Group> sound_;
  std::vector<double> scales_;  ///< By event. See misread.
  std::array<double, perf::kMaxGroupSize> counts_{};
  perf::GroupCounts truth_;
  perf::GroupCounts reported_;
  bool enabled_ = false;
  bool programmed_ = true;
  bool torn_down_ = false;
};

std::unique_ptr<perf::Group> FaultyCounters::open(const perf::Pmu& pmu, int cpu, std::span<const perf::Event> events,
                                                  perf::Priority priority) {
  const std::string operation = "open an event of " + pmu.name;
  if (!privileged_) throw system_failure(operation, EACCES);
  if (pmu.name == broken_unit) throw system_failure(operation, ENOENT);
  if (open_events_ + events.size() > descriptor_limit_) throw system_failure(operation, EMFILE);
  std::vector<perf::Event> as_counted;
  std::vector<double> scales;
  for (const perf::Event& event : events) {
    if ((event[0] & 0xffU) == refused_code_) throw system_failure(operation, EINVAL);
    scales.push_back(misread(pmu, as_counted.emplace_back(event)));
  }
  return std::make_unique<Group>(*this, sound_.open(pmu, cpu, as_counted, priority), scales, board_.die_of_cpu(cpu),
                                 pmu.type);
}

void FaultyCounters::migrate(const Die& die) {
  for (Group* group : groups_) {
    if (group->die == die) group->start();
  }
}

void FaultyCounters::tear_down(const Die& die) {
  for (Group* group : groups_) {
    if (group->die == die) group->tear_down();
  }
}

void FaultyCounters::rewrite_registers(const StackId& stack) {
  const std::uint32_t pmu_type =
      board_.processor().is_amd() ? sim::kFabricType : sim::kIioTypes + static_cast<unsigned>(stack.unit);
  for (Group* group : groups_) {
    if (group->die == stack.die && group->pmu_type == pmu_type) group->rewrite();
  }
}

}  // namespace pciemon::test
