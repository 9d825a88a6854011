#include "iio/probe.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "host/error.h"
#include "iio/encoding.h"

namespace pciemon::iio {
namespace {

constexpr std::size_t kProbeRounds = 16;
// A driver or lspci can read the same port at any moment, which spoils that round.
constexpr std::size_t kMostSpoiledRounds = 3;
// In each round a target is read 1 to 64 times. Targets that other traffic hides are tried again with all counts
// multiplied, which multiplies the noise that can be tolerated too.
constexpr unsigned kMostReadsInARound = 64;
constexpr double kTolerance = 2;
constexpr std::array<unsigned, 2> kMultipliers{1, 8};

using Targets = std::vector<ProbeTarget>;
using Part = std::pair<StackId, int>;

// One value for each round of the probe.
using PerRound = std::array<double, kProbeRounds>;

// What one counter counted in each round, and how long the round took.
struct CounterTrace {
  PerRound counts{};
  PerRound seconds{};
};

// All targets are read in every round, each a random number of times, while some parts of every unit count.
struct Pass {
  std::map<pci::Address, PerRound> reads;
  std::map<Part, CounterTrace> traces;
};

// The parts that counted a target: its reads alone, or the sum of all the targets on its root bus.
struct Matches {
  std::vector<Part> alone;
  std::vector<Part> with_its_bus;
};

double total(const PerRound& values) { return std::reduce(values.begin(), values.end()); }

bool is_steady_background(const PerRound& counts, const PerRound& seconds, double tolerance) {
  PerRound rates{};
  for (std::size_t round = 0; round < kProbeRounds; ++round)
    rates.at(round) = seconds.at(round) > 0 ? counts.at(round) / seconds.at(round) : 0;
  std::ranges::sort(rates);
  const double median_rate = std::max(rates[kProbeRounds / 2], 0.0);
  std::size_t spoiled = 0;
  for (std::size_t round = 0; round < kProbeRounds; ++round) {
    if (std::abs(counts.at(round) - median_rate * seconds.at(round)) > tolerance) ++spoiled;
  }
  return spoiled <= kMostSpoiledRounds;
}

// Whether `trace` is `reads` plus a steady background, within `tolerance` counts in nearly every round, and cannot be
// explained by a steady background alone.
//
// The reads of each round are drawn at random from a range of 32 tolerances, so no other traffic can follow them. A
// counter that saw none of them passes with a probability below 1e-10.
bool counted_the_reads(const CounterTrace& trace, const PerRound& reads, double tolerance) {
  PerRound without_reads{};
  std::ranges::transform(trace.counts, reads, without_reads.begin(), std::minus());
  return is_steady_background(without_reads, trace.seconds, tolerance) &&
         !is_steady_background(trace.counts, trace.seconds, tolerance);
}

// Returns whether a counter that matched nothing counted so much that it may hide a target's reads.
bool find_matches(const Pass& pass, const Targets& targets, double tolerance,
                  std::map<pci::Address, Matches>& matches) {
  std::map<pci::Bus, PerRound> reads_of_bus;
  for (const ProbeTarget& target : targets) {
    PerRound& sum = reads_of_bus[target.root_bus];
    std::ranges::transform(sum, pass.reads.at(target.address), sum.begin(), std::plus());
  }
  bool noisy = false;
  for (const auto& [part, trace] : pass.traces) {
    if (total(trace.counts) <= tolerance * kProbeRounds) continue;
    bool matched = false;
    for (const ProbeTarget& target : targets) {
      const bool alone = counted_the_reads(trace, pass.reads.at(target.address), tolerance);
      if (!alone && !counted_the_reads(trace, reads_of_bus[target.root_bus], tolerance)) continue;
      (alone ? matches[target.address].alone : matches[target.address].with_its_bus).push_back(part);
      matched = true;
    }
    noisy = noisy || !matched;
  }
  return noisy;
}

std::optional<MeasuredPlace> only_place(const Matches& matches) {
  std::vector<Part> all = matches.alone;
  all.insert(all.end(), matches.with_its_bus.begin(), matches.with_its_bus.end());
  const StackId stack = all.front().first;
  if (std::ranges::count(all, stack, &Part::first) != std::ssize(all)) return std::nullopt;
  const bool one_part = all.size() == 1 && matches.alone.size() == 1;
  return MeasuredPlace{stack, one_part ? std::optional(all.front().second) : std::nullopt};
}

// Where Intel allows the event only two counters, the kernel does not know it. So the group's other two events are of a
// kind that the kernel does keep on the other two counters.
std::optional<Flow> filler_beside(const Generation& generation, ConfigReadEvent event) {
  const auto counters = generation.counters_of_event.find(code_of(event));
  if (counters == generation.counters_of_event.end()) return std::nullopt;
  return (counters->second & 1U) != 0 ? kMmioWrite : kDmaWrite;
}

int parts_at_once(const Generation& generation, ConfigReadEvent event) {
  return static_cast<int>(filler_beside(generation, event) ? kCountersInAUnit / 2 : kCountersInAUnit);
}

class Probe {
 public:
  Probe(const FileTree& sysfs, perf::Perf& perf, const Uncore& uncore, std::uint64_t seed, ProbeResult& result)
      : sysfs_(sysfs), perf_(perf), uncore_(uncore), random_(seed), result_(result) {}

  void place(Targets targets, ConfigReadEvent event) {
    for (const unsigned multiplier : kMultipliers) {
      std::map<pci::Address, Matches> matches;
      bool noisy = false;
      for (int first_part = 0; first_part < uncore_.generation->parts;
           first_part += parts_at_once(*uncore_.generation, event)) {
        const Pass pass = run_pass(targets, event, first_part, multiplier);
        noisy = find_matches(pass, targets, kTolerance * multiplier, matches) || noisy;
      }
      for (const auto& [address, found] : matches) {
        if (const auto place = only_place(found)) result_.places[address] = *place;
      }
      std::erase_if(targets, [&](const ProbeTarget& target) { return matches.contains(target.address); });
      if (targets.empty() || !noisy) return;
      result_.why_incomplete = "other traffic hid the probe's configuration reads";
    }
  }

 private:
  struct WatchedUnit {
    StackId stack;
    std::unique_ptr<perf::Group> group;
    std::optional<perf::GroupCounts> last;  ///< Absent once a round was not counted in full.
  };

  // The groups are pinned, so another perf user cannot take the counters in the middle of a round.
  std::vector<WatchedUnit> watch_every_unit(ConfigReadEvent event, int first_part) {
    std::vector<WatchedUnit> units;
    for (const auto& [stack, cpu] : uncore_.stacks()) {
      const perf::Pmu& pmu = *find_unit(uncore_.iio, stack.unit);
      std::vector<perf::Event> events;
      for (int part = first_part; part < first_part + parts_at_once(*uncore_.generation, event); ++part)
        events.push_back(encode_config_reads(pmu, event, part));
      if (const auto filler = filler_beside(*uncore_.generation, event))
        events.resize(kCountersInAUnit, encode_from_format(pmu, *filler, mask_of(first_part)));
      try {
        units.push_back({stack, perf_.open(pmu, cpu, events, perf::Priority::kPinned), {}});
      } catch (const Error& error) {
        if (!perf::means_that_the_unit_is_absent(error)) throw;
        continue;
      }
      units.back().group->enable();
      result_.perf_calls += 2 * events.size() + 1;  // the closing too
    }
    for (WatchedUnit& unit : units) unit.last = unit.group->read();
    result_.perf_calls += units.size();
    return units;
  }

  unsigned random_count(unsigned multiplier) {
    return multiplier * std::uniform_int_distribution<unsigned>(1, kMostReadsInARound)(random_);
  }

  void read_targets(const Targets& targets, unsigned multiplier, std::size_t round, Pass& pass) {
    for (const ProbeTarget& target : targets) {
      const unsigned times = random_count(multiplier);
      sysfs_.read_repeatedly(pci::sysfs_path(target.address) + "/config", times);
      pass.reads[target.address].at(round) = times;
      result_.reads += times;
    }
    // With one target, a round's length would follow its reads, and so would any steady traffic. The kernel answers
    // `vendor` from memory, so reading it only varies the length.
    sysfs_.read_repeatedly(pci::sysfs_path(targets.front().address) + "/vendor", random_count(multiplier));
  }

  Pass run_pass(const Targets& targets, ConfigReadEvent event, int first_part, unsigned multiplier) {
    std::vector<WatchedUnit> units = watch_every_unit(event, first_part);
    const auto parts = static_cast<std::size_t>(parts_at_once(*uncore_.generation, event));
    Pass pass;
    for (std::size_t round = 0; round < kProbeRounds; ++round) {
      read_targets(targets, multiplier, round, pass);
      for (WatchedUnit& unit : units) {
        if (!unit.last) continue;
        const perf::GroupCounts before = *unit.last;
        unit.last = unit.group->read();
        ++result_.perf_calls;
        if (unit.last && unit.last->running - before.running < unit.last->enabled - before.enabled) unit.last.reset();
        for (std::size_t i = 0; unit.last && i < parts; ++i) {
          CounterTrace& trace = pass.traces[{unit.stack, first_part + static_cast<int>(i)}];
          trace.counts.at(round) = static_cast<double>(unit.last->counts.at(i) - before.counts.at(i));
          trace.seconds.at(round) = to_seconds(unit.last->enabled - before.enabled);
        }
      }
    }
    for (const WatchedUnit& unit : units) {
      if (unit.last) continue;
      std::erase_if(pass.traces, [&](const auto& trace) { return trace.first.first == unit.stack; });
      result_.why_incomplete = "another program held the counters during the probe";
    }
    return pass;
  }

  const FileTree& sysfs_;
  perf::Perf& perf_;
  const Uncore& uncore_;
  std::mt19937_64 random_;
  ProbeResult& result_;
};

}  // namespace

ProbeResult run_probe(const FileTree& sysfs, perf::Perf& perf, const Uncore& uncore, const Targets& targets,
                      std::uint64_t seed) {
  ProbeResult result{.why_incomplete = "no counter saw the probe's configuration reads"};
  if (targets.empty()) return result;
  try {
    perf.reserve(uncore.stacks().size() * kCountersInAUnit);
    Probe probe(sysfs, perf, uncore, seed, result);
    for (const ConfigReadEvent event : uncore.generation->config_read_events) {
      if (result.places.empty()) probe.place(targets, event);
    }
  } catch (const Error& error) {
    const bool refused = error.problem().kind == Problem::Kind::kPrivilege;
    result.why_incomplete =
        refused ? "the probe lacks the privilege to open counters" : "the probe could not open the counters";
  }
  return result;
}

}  // namespace pciemon::iio
