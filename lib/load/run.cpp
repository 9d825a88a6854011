#include "load/run.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "host/error.h"
#include "load/circumstances.h"

namespace pciemon::load {
namespace {

// The least time that a pass may take, pause included.
Duration paced_time(const Work& per_pass, const Work& rate, const std::string& row) {
  const bool by_bytes = rate.bytes > 0;
  const double seconds = by_bytes ? per_pass.bytes / rate.bytes : per_pass.flops / rate.flops;
  if (seconds <= 0)
    throw Error(
        fmt::format("cannot hold a rate of {}: {} does no work of that kind", by_bytes ? "bytes" : "FLOPs", row));
  return from_seconds(std::min(seconds, 1e6));
}

}  // namespace

void Run::require_memory(double bytes) const {
  constexpr double kMostWithoutALimit = 0x1p46;
  constexpr double kHeadroom = 0.95;
  const MemoryRoom room = read_memory_room(sysfs, procfs).value_or(MemoryRoom{kMostWithoutALimit, "the address space"});
  if (bytes <= kHeadroom * room.bytes) return;
  throw Error(fmt::format("cannot allocate {:.0f} MB: {} leaves {:.0f} MB; choose a smaller --size", bytes / 1e6,
                          room.limited_by, kHeadroom * room.bytes / 1e6));
}

double Run::units_per_paced_pass(Work unit) const {
  constexpr double kPassSeconds = 0.02;
  if (!rate) return std::numeric_limits<double>::infinity();
  return kPassSeconds * (rate->bytes > 0 ? rate->bytes / unit.bytes : rate->flops / unit.flops);
}

std::vector<Cpu> choose_cpus(const FileTree& sysfs, std::optional<std::size_t> threads) {
  std::vector<Cpu> cpus = describe_cpus(sysfs, allowed_cpus());
  if (threads && (*threads == 0 || *threads > cpus.size())) {
    throw Error(fmt::format("cannot run {} threads: this process may use {} CPUs, and each thread needs its own",
                            *threads, cpus.size()));
  }
  cpus.resize(threads.value_or(cpus.size()));
  return cpus;
}

Timing repeat(const Run& run, const std::string& row, Duration duration, Work per_pass,
              const std::function<Duration()>& pass) {
  constexpr Duration kLongestSleep = std::chrono::milliseconds(50);
  const Duration pace = run.rate ? paced_time(per_pass, *run.rate, row) : Duration{};
  if (pace > duration) {
    throw Error(
        fmt::format("cannot hold so low a rate: one pass of {} would take {:.2f} s of the {:.2f} s that it has; choose "
                    "a longer --duration, or a smaller size",
                    row, to_seconds(pace), to_seconds(duration)));
  }
  const Timer& timer = run.timer;
  const TimePoint start = timer.now();
  Timing timing;
  Duration working{};
  Duration shortest = Duration::max();
  const auto proceed = [&] {
    timing.interrupted = !run.proceed(row, std::min(1.0, to_seconds(timer.now() - start) / to_seconds(duration)));
    return !timing.interrupted;
  };
  do {
    const Duration time = std::max(pass(), Duration(1));
    working += time;
    shortest = std::min(shortest, time);
    const TimePoint due = start + pace * static_cast<Duration::rep>(++timing.passes);
    // The last pass has its pause too, or the mean would be above the rate.
    while (proceed() && timer.now() < due) timer.sleep(std::min(kLongestSleep, due - timer.now()));
  } while (!timing.interrupted && timer.now() - start + pace / 2 < duration);
  timing.mean = static_cast<double>(timing.passes) / to_seconds(run.rate ? timer.now() - start : working);
  timing.best = run.rate ? timing.mean : 1 / to_seconds(shortest);
  return timing;
}

bool PassWatch::is_over(std::size_t thread) {
  constexpr Duration kBetweenLooks = std::chrono::milliseconds(50);
  // A pass of ordinary length may run to its end.
  constexpr Duration kGrace = std::chrono::milliseconds(500);
  if (thread != 0 || is_over_ || run_.timer.now() < next_look_) return is_over_;
  const TimePoint now = run_.timer.now();
  next_look_ = now + kBetweenLooks;
  const Duration spent = now - started_.value_or(now);
  is_over_ = !run_.proceed(row_, std::min(1.0, to_seconds(spent) / to_seconds(run_.duration))) ||
             spent > run_.duration + kGrace;
  return is_over_;
}

Row make_row(std::string name, const Timing& timing, Work per_pass, std::size_t threads) {
  return {std::move(name),
          per_pass.bytes * timing.mean,
          per_pass.flops * timing.mean,
          {{"threads", static_cast<double>(threads)}, {"passes", static_cast<double>(timing.passes)}},
          {}};
}

void verify(bool right, const std::string& row) {
  if (!right)
    throw Error(
        fmt::format("{} computed a wrong result, so its speed means nothing; suspect the memory or the CPU", row));
}

}  // namespace pciemon::load
