#include "load/cpu/stream.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <utility>

namespace pciemon::load {
namespace {

struct Operation {
  std::string_view name;
  StreamPass::Operation code;
  Work per_element;
  double first_factor;  // The result is the sum of the two inputs, each times its factor.
  double second_factor;
};

constexpr std::array<Operation, 4> kOperations{{{"copy", StreamPass::kCopy, {16, 0}, 1, 0},
                                                {"scale", StreamPass::kScale, {16, 1}, kStreamScalar, 0},
                                                {"add", StreamPass::kAdd, {24, 1}, 1, 1},
                                                {"triad", StreamPass::kTriad, {24, 2}, 1, kStreamScalar}}};
constexpr const Operation& kTriad = kOperations[3];

// One row to measure.
struct Case {
  std::string name;
  Operation operation = kTriad;
  std::vector<Cpu> cpus;
  double array_bytes = 0;
  std::vector<Cpu> home{};  // where the memory is first touched, if not on `cpus`
  std::size_t extra_steps = 0;
  std::size_t floats_wide = 0;
};

// Small whole numbers keep every result exact, and a prime period tells neighbouring vectors apart.
double first_value(std::size_t i) { return static_cast<double>(1 + i % 251); }
double second_value(std::size_t i) { return static_cast<double>(1 + i % 241); }

double expected_value(const Case& test, std::size_t i) {
  return test.operation.first_factor * first_value(i) + test.operation.second_factor * second_value(i) +
         static_cast<double>(test.extra_steps);
}

class Arrays {
 public:
  Arrays(Team& home, std::size_t blocks)
      : blocks_(blocks), out_(bytes()), first_(bytes(), kSkew), second_(bytes(), 2 * kSkew) {
    home.run([&](std::size_t thread) {
      for (auto [i, end] = home.share(blocks_, thread, kStreamBlock); i < end; ++i) {
        out_.as<double>()[i] = 0;
        first_.as<double>()[i] = first_value(i);
        second_.as<double>()[i] = second_value(i);
      }
    });
  }

  [[nodiscard]] std::size_t bytes() const { return blocks_ * kStreamBlock * sizeof(double); }

  // Works on one of `slices` equal pieces of the thread's share.
  void pass(const Case& test, const Team& team, std::size_t thread, bool bypass_cache, std::size_t slice,
            std::size_t slices) const {
    const Range own = team.share(blocks_, thread);
    const std::size_t begin = (own.begin + (own.end - own.begin) * slice / slices) * kStreamBlock;
    const std::size_t end = (own.begin + (own.end - own.begin) * (slice + 1) / slices) * kStreamBlock;
    if (test.floats_wide > 0) {
      copy_floats(out_.as<float>() + 2 * begin, first_.as<float>() + 2 * begin, 2 * (end - begin), test.floats_wide);
      return;
    }
    stream_pass({test.operation.code, out_.as<double>() + begin, first_.as<double>() + begin,
                 second_.as<double>() + begin, end - begin, bypass_cache, test.extra_steps});
  }

  // Also clears the output, so that the next case cannot pass on this one's results.
  bool check_and_clear(const Case& test, Team& team) const {
    std::atomic<bool> right = true;
    team.run([&](std::size_t thread) {
      for (auto [i, end] = team.share(blocks_, thread, kStreamBlock); i < end; ++i) {
        if (std::exchange(out_.as<double>()[i], 0) != expected_value(test, i)) right = false;
      }
    });
    return right;
  }

 private:
  static constexpr std::size_t kSkew = 4096 + 1024 + 256;

  std::size_t blocks_;
  Pages out_;
  Pages first_;
  Pages second_;
};

std::pair<Row, bool> measure(const Run& run, const Case& test, const Arrays& arrays, Duration duration) {
  constexpr double kLeastBytesInAPass = 64e6;  // for each thread, so that a pass outlasts the clock's noise
  Team team(test.cpus);
  const auto bytes = static_cast<double>(arrays.bytes());
  const auto cache = static_cast<double>(last_cache_bytes(test.cpus));
  const auto work_of = [&](double sweeps) {
    const double elements = sweeps * bytes / sizeof(double);
    return Work{elements * test.operation.per_element.bytes,
                elements * (test.operation.per_element.flops + 2 * static_cast<double>(test.extra_steps))};
  };
  // A pass sweeps small arrays several times. At a held rate, it takes only a slice of large ones.
  const double paced_sweeps = run.units_per_paced_pass(work_of(1));
  const double full_speed_sweeps =
      bytes > cache ? 1 : std::ceil(kLeastBytesInAPass * static_cast<double>(team.size()) / (3 * bytes));
  const auto repeats = static_cast<std::size_t>(std::clamp(paced_sweeps, 1.0, full_speed_sweeps));
  const auto slices =
      static_cast<std::size_t>(std::clamp(1 / paced_sweeps, 1.0, bytes / (kStreamBlock * sizeof(double))));
  const Work work = work_of(static_cast<double>(repeats) / static_cast<double>(slices));
  std::size_t done = 0;
  const auto pass = [&] {
    const std::size_t slice = done++ % slices;
    return team.run([&](std::size_t thread) {
      for (std::size_t left = repeats; left > 0; --left)
        arrays.pass(test, team, thread, 3 * bytes > cache, slice, slices);
    });
  };
  std::vector<Duration> thread_times(team.size());
  const Timing timing = repeat(run, test.name, duration, work, [&] {
    const Duration time = pass();
    for (std::size_t thread = 0; thread < team.size(); ++thread) thread_times[thread] += team.time_of(thread);
    return time;
  });
  while (done < slices) pass();  // The check needs every slice to have been written.
  verify(arrays.check_and_clear(test, team), test.name);

  Row row = make_row(test.name, timing, work, team.size());
  row.details["mean_bytes_per_second"] = std::exchange(row.bytes_per_second, work.bytes * timing.best);
  row.flops_per_second = work.flops * timing.best;
  row.details["array_bytes"] = bytes;
  row.details["array_to_cache_ratio"] = bytes / cache;
  const double thread_bytes = work.bytes * static_cast<double>(timing.passes) / static_cast<double>(team.size());
  for (const Duration time : thread_times) {
    row.thread_bytes_per_second.push_back(run.rate ? row.bytes_per_second / static_cast<double>(team.size())
                                                   : thread_bytes / to_seconds(time));
  }
  return {row, timing.interrupted};
}

std::vector<Case> thread_cases(const Case& whole) {
  std::vector<Case> cases;
  const std::size_t cores = count_cores(whole.cpus);
  for (std::size_t threads = 1; threads <= whole.cpus.size(); ++threads) {
    if (!std::has_single_bit(threads) && threads != cores && threads != whole.cpus.size()) continue;
    Case& test = cases.emplace_back(whole);
    test.name += fmt::format("/threads:{}", threads);
    test.cpus.resize(threads);
  }
  return cases;
}

std::vector<Case> size_cases(const Case& whole) {
  std::vector<Case> cases;
  // Three arrays of 4 KiB for each thread fit any L1 cache.
  for (std::size_t bytes = 4096 * whole.cpus.size();
       cases.empty() || static_cast<double>(bytes) < 2 * whole.array_bytes; bytes *= 2) {
    Case& test = cases.emplace_back(whole);
    test.name += fmt::format("/working_set:{}KiB", 3 * bytes / 1024);
    test.array_bytes = static_cast<double>(bytes);
  }
  return cases;
}

std::vector<Case> numa_cases(const Case& whole) {
  std::map<int, std::vector<Cpu>> nodes;
  for (const Cpu& cpu : whole.cpus) nodes[cpu.node].push_back(cpu);
  std::vector<Case> cases;
  for (const auto& [memory_node, home] : nodes) {
    for (const auto& [cpu_node, cpus] : nodes) {
      cases.push_back({fmt::format("{}/cpus:node{}/memory:node{}", whole.name, cpu_node, memory_node), whole.operation,
                       cpus, whole.array_bytes, home});
    }
  }
  return cases;
}

std::vector<Case> plan(const Run& run, const StreamOptions& options) {
  std::vector<Case> cases;
  for (const Operation& operation : kOperations) {
    if (!options.only || options.only == operation.code) {
      cases.push_back({std::string(operation.name), operation, run.cpus, array_bytes(run)});
    }
  }
  const Case whole = cases.back();
  if (options.sweep == Sweep::kThreads) return thread_cases(whole);
  if (options.sweep == Sweep::kSize) return size_cases(whole);
  if (options.sweep == Sweep::kNuma) return numa_cases(whole);
  if (options.sweep != Sweep::kNone) cases.clear();
  for (std::size_t width = 1; options.sweep == Sweep::kWidth && width <= 16; width *= 2) {
    cases.push_back({fmt::format("copy/floats:{}", width), kOperations[0], run.cpus, whole.array_bytes, {}, 0, width});
  }
  for (std::size_t steps = 2; options.sweep == Sweep::kIntensity && steps <= 512; steps *= 2) {
    cases.push_back({fmt::format("triad/flops:{}", 2 * steps), kTriad, run.cpus, whole.array_bytes, {}, steps - 1});
  }
  return cases;
}

}  // namespace

double array_bytes(const Run& run) { return run.size.value_or(4 * static_cast<double>(last_cache_bytes(run.cpus))); }

std::vector<Row> run_stream(const Run& run, const StreamOptions& options) {
  run.require_memory(3 * array_bytes(run) * (options.sweep == Sweep::kSize ? 2 : 1));
  const auto cases = plan(run, options);
  std::vector<Row> rows;
  std::optional<Arrays> arrays;
  for (const Case& test : cases) {
    if (!arrays ||
        (options.sweep != Sweep::kNone && options.sweep != Sweep::kWidth && options.sweep != Sweep::kIntensity)) {
      const auto blocks = static_cast<std::size_t>(std::ceil(test.array_bytes / (kStreamBlock * sizeof(double))));
      Team home(test.home.empty() ? test.cpus : test.home);
      arrays.emplace(home, std::max(blocks, test.cpus.size()));
    }
    const auto [row, interrupted] = measure(run, test, *arrays, run.duration / std::ssize(cases));
    rows.push_back(row);
    if (interrupted) break;
  }
  return rows;
}

}  // namespace pciemon::load
