#include "verify/experiment.h"

#include <algorithm>
#include <utility>

#include "host/error.h"
#include "host/text.h"
#include "mapping/agreement.h"
#include "mapping/traffic_window.h"

namespace pciemon::verify {
namespace {

using std::chrono::milliseconds;

// All differ, and none is a multiple of another, so that no rhythm of other traffic can pass for the load.
constexpr std::array kSlicesOfLoad{milliseconds(53), milliseconds(113), milliseconds(79)};
constexpr std::array kPauses{milliseconds(37), milliseconds(43), milliseconds(31), milliseconds(47)};
// For the last bytes to be counted, by the device too.
constexpr Duration kSettlingTime = milliseconds(25);
constexpr int kSlicesOfFoundTraffic = 2;
constexpr std::array kLastingErrors{EOPNOTSUPP, ENOSYS, EINVAL, EIO};

class Experiment {
 public:
  Experiment(const Machine& machine, const Bench& bench) : machine_(machine), bench_(bench) {}

  Trial run(const Load& load) {
    trial_ = load.trial;
    if (!trial_.why_not.empty()) return trial_;
    bench_.on_start(trial_);
    if (load.prepare ? !attempt([&] { mover_ = load.prepare(); }) : !finds_traffic()) return trial_;
    const bool is_of_memory = trial_.port.empty();
    add_pass(is_of_memory ? bench_.gauges.of_socket(trial_.socket) : bench_.gauges.of_stacks(stacks_not_of_others()));
    if (!is_of_memory) find_the_part();
    bench_.gauges.watch({});
    mover_ = nullptr;
    return trial_;
  }

 private:
  bool attempt(const std::function<void()>& action) {
    try {
      action();
    } catch (const Error& error) {
      // Without the card's address, the cards that fail alike share a line.
      const std::string address = trial_.device ? " '" + to_string(*trial_.device) + "'" : "\n";
      trial_.why_not = printable(error.what());
      if (const auto at = trial_.why_not.find(address); at != std::string::npos)
        trial_.why_not.erase(at, address.size());
      trial_.may_work_later = error.problem().kind != Problem::Kind::kUnavailable &&
                              std::ranges::count(kLastingErrors, error.error_number()) == 0;
    }
    return trial_.why_not.empty();
  }

  [[nodiscard]] const Port& port() const { return *std::ranges::find(machine_.ports, trial_.port, &Port::id); }

  // Found traffic must be ruled out on every stack that is watched, so a busy one of another root bus is left out.
  [[nodiscard]] std::vector<StackId> stacks_not_of_others() const {
    std::vector<StackId> stacks;
    if (port().kind != PortKind::kRootPort) return stacks;
    for (const Stack& stack : machine_.stacks) {
      const auto owner = buses_.find(stack.id);
      if (mover_ || owner == buses_.end() || owner->second == mapping::root_bus_of(machine_, port()))
        stacks.push_back(stack.id);
    }
    return stacks;
  }

  // Two counters can count a flow at once. So one pass leaves two of eight parts, and the next watches each alone.
  void find_the_part() {
    const int parts = machine_.processor.parts_per_stack;
    Sighting sighting = sighting_of(trial_, machine_);
    if (!sighting.stack || !has_crossed_the_link(trial_)) return;
    buses_[*sighting.stack] = mapping::root_bus_of(machine_, port());
    if (sighting.part || ports_with_a_part_.contains(trial_.port)) return;
    const auto on = [&](unsigned mask) {
      return Counter{Counter::Kind::kBytes, *sighting.stack, mask & (part_mask(parts) - 1), sighting.flow};
    };
    add_pass({on(0b1010'1010), on(0b1100'1100)});
    std::vector<Counter> alone;
    const unsigned left = sighting_of(trial_, machine_).possible_parts;
    for (int part = 0; part < parts; ++part) {
      if ((left & part_mask(part)) != 0) alone.push_back(on(part_mask(part)));
    }
    if (!alone.empty() && alone.size() <= 2) add_pass(alone);
    if (sighting_of(trial_, machine_).part) ports_with_a_part_.insert(trial_.port);
  }

  bool finds_traffic() {
    take_own();
    bench_.sleep(kLatestNetworkCount / 2);
    Counts own = take_own();
    const auto rate = [&](Direction direction) {
      const Progress moved = own[own_counter(direction)];
      return moved.time > Duration::zero() ? moved.rate() : 0;
    };
    trial_.directions = {rate(kToDevice) > rate(kFromDevice) ? kToDevice : kFromDevice};
    if (!mapping::is_active({rate(kToDevice), rate(kFromDevice)}))
      trial_.why_not = "it has too little traffic; give a command that loads it after --";
    return trial_.why_not.empty();
  }

  static Counter own_counter(Direction direction) { return {.kind = Counter::Kind::kOwn, .what = direction}; }

  Counts take_own() {
    const auto before = std::exchange(own_, trial_.device ? bench_.own_bytes(*trial_.device) : std::nullopt);
    const Duration time = bench_.clock.now() - std::exchange(own_read_at_, bench_.clock.now());
    Counts counts;
    for (const Direction direction : kDirections) {
      if (before && own_) counts[own_counter(direction)] = {own_->at(direction) - before->at(direction), time};
    }
    return counts;
  }

  Slice end_slice(double moved) {
    Slice slice{moved, bench_.gauges.take()};
    slice.counts.merge(take_own());
    return slice;
  }

  void add_pass(const std::vector<Counter>& counters) {
    bench_.gauges.watch(counters);
    end_slice(0);
    Pass pass;
    for (int slice = 0; !mover_ && slice < kSlicesOfFoundTraffic; ++slice) {
      bench_.sleep(kLatestNetworkCount);
      Slice& added = pass.emplace_back(end_slice(0));
      added.moved = std::max(added.counts[own_counter(trial_.directions.front())].amount, 1.0);
    }
    if (mover_ && !add_slices(pass, 1)) return;
    // Bursts of other users can fall on three slices by chance, but hardly on six more of other lengths.
    for (const double stretch : {1.37, 0.71}) {
      if (mover_ && trial_.passes.empty() && is_surprising(pass) && !add_slices(pass, stretch)) return;
    }
    trial_.passes.push_back(std::move(pass));
  }

  // Returns false if the load fails.
  bool add_slices(Pass& pass, double stretch) {
    for (std::size_t slice = 0; slice < kPauses.size(); ++slice) {
      bench_.sleep(kPauses.at(slice));
      pass.push_back(end_slice(0));
      if (slice == kSlicesOfLoad.size()) break;
      double moved = 0;
      if (!attempt([&] { moved = mover_(from_seconds(stretch * to_seconds(kSlicesOfLoad.at(slice)))); })) return false;
      bench_.sleep(kSettlingTime);
      pass.push_back(end_slice(moved));
    }
    return true;
  }

  // Whether it might move a port or withhold a counter.
  [[nodiscard]] bool is_surprising(const Pass& pass) const {
    return std::ranges::any_of(pass.front().counts, [&](const auto& entry) {
      const Counter& counter = entry.first;
      const mapping::Response response = response_of(pass, {counter});
      if (!response.follows() || counter.kind == Counter::Kind::kFreeRunning) return false;
      const auto is_its_flow = [&](Direction direction) { return counter.what == dma_flow(direction); };
      return response.ratio < 0.9 || response.ratio > 1.25 ||
             (counter.kind == Counter::Kind::kBytes &&
              (counter.unit != port().stack || std::ranges::none_of(trial_.directions, is_its_flow)));
    });
  }

  const Machine& machine_;
  const Bench& bench_;
  std::map<StackId, pci::Bus> buses_;
  std::set<std::string> ports_with_a_part_;

  Trial trial_;
  Mover mover_;
  std::optional<PerDirection<double>> own_;
  TimePoint own_read_at_;
};

}  // namespace

std::vector<Trial> run_trials(const Machine& machine, const std::vector<Load>& loads, const Bench& bench) {
  Experiment experiment(machine, bench);
  std::vector<Trial> trials;
  trials.reserve(loads.size());
  for (const Load& load : loads) {
    const auto has_shown_the_port = [&](const Trial& earlier) {
      return earlier.port == load.trial.port && earlier.kind != LoadKind::kFoundTraffic &&
             has_crossed_the_link(earlier);
    };
    if (load.trial.kind != LoadKind::kFoundTraffic || std::ranges::none_of(trials, has_shown_the_port))
      trials.push_back(experiment.run(load));
  }
  return trials;
}

}  // namespace pciemon::verify
