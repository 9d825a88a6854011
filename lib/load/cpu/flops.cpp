#include "load/cpu/flops.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>

namespace pciemon::load {
namespace {

constexpr std::size_t kSteps = 8'000'000;
// kSteps take about 15 ms. Threads lose time waiting for each other after every pass, so a pass repeats the steps once
// for each 120 ms that the row has, up to eight times.
constexpr Duration kRunForEachRepeat = std::chrono::milliseconds(120);

std::vector<FlopsPass> flops_cases(const FlopsOptions& options) {
  std::vector<FlopsPass> cases;
  for (const bool multiply_add : {false, true}) {
    for (std::size_t lanes = 1; lanes <= vector_lanes(options.precision); lanes *= 2) {
      for (const std::size_t chains : {std::size_t{1}, std::size_t{4}, kFullChains}) {
        cases.push_back({options.precision, multiply_add, chains, lanes, kSteps});
      }
    }
  }
  return options.only_peak ? std::vector{cases.back()} : cases;
}

}  // namespace

std::vector<Row> run_flops(const Run& run, const FlopsOptions& options) {
  Team team(run.cpus);
  const auto cases = flops_cases(options);
  std::vector<Row> rows;
  for (FlopsPass pass : cases) {
    const std::string name =
        fmt::format("{}/lanes:{}/chains:{}", pass.multiply_add ? "multiply_add" : "add", pass.lanes, pass.chains);
    const auto values = static_cast<double>(pass.lanes * pass.chains);
    const double step_flops = values * (pass.multiply_add ? 2 : 1) * static_cast<double>(team.size());
    const double steps =
        std::clamp(std::floor(run.units_per_paced_pass({0, step_flops})), 1.0, static_cast<double>(kSteps));
    pass.steps = static_cast<std::size_t>(steps);
    const double expected = values * (steps + static_cast<double>(pass.chains - 1) / 2);
    const Duration duration = run.duration / std::ssize(cases);
    const auto repeats = run.rate ? 1 : std::clamp<Duration::rep>(duration / kRunForEachRepeat, 1, 8);
    const Work work{0, static_cast<double>(repeats) * steps * step_flops};
    std::atomic<bool> right = true;
    const Timing timing = repeat(run, name, duration, work, [&] {
      return team.run([&](std::size_t /*thread*/) {
        for (auto left = repeats; left > 0; --left) {
          if (flops_pass(pass) != expected) right = false;
        }
      });
    });
    verify(right, name);
    rows.push_back(make_row(name, timing, work, team.size()));
    if (timing.interrupted) return rows;
  }
  if (const auto peak = read_theoretical_peak(run.sysfs, run.cpus)) {
    rows.back().details["theoretical_flops_per_second"] = *peak * (options.precision == Precision::kSingle ? 2 : 1);
  }
  return rows;
}

}  // namespace pciemon::load
