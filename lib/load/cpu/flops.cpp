#include "load/cpu/flops.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>

namespace pciemon::load {
namespace {

// Cores differ in speed from moment to moment, and with fixed shares the faster would wait for the slower. So threads
// take pieces of about half a millisecond until the pass is done.
constexpr double kStepsInAPiece = 250'000;
// A thread has one piece for each of these in the row's time, up to a pass of about an eighth of a second.
constexpr Duration kRunForEachPiece = std::chrono::milliseconds(4);
constexpr Duration::rep kMostPieces = 256;

std::vector<FlopsPass> flops_cases(const FlopsOptions& options) {
  std::vector<FlopsPass> cases;
  for (const bool multiply_add : {false, true}) {
    for (std::size_t lanes = 1; lanes <= vector_lanes(options.precision); lanes *= 2) {
      for (const std::size_t chains : {std::size_t{1}, std::size_t{4}, kFullChains}) {
        cases.push_back({options.precision, multiply_add, chains, lanes, 0});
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
    const Duration duration = run.duration / std::ssize(cases);
    const auto most_pieces =
        static_cast<double>(std::clamp<Duration::rep>(duration / kRunForEachPiece, 1, kMostPieces));
    const double all_steps = std::clamp(run.units_per_paced_pass({0, step_flops}), 1.0, most_pieces * kStepsInAPiece);
    const double pieces = std::ceil(all_steps / kStepsInAPiece);
    const double steps = std::floor(all_steps / pieces);
    pass.steps = static_cast<std::size_t>(steps);
    const double expected = values * (steps + static_cast<double>(pass.chains - 1) / 2);
    const Work work{0, pieces * steps * step_flops};
    std::atomic<bool> right = true;
    const Timing timing = repeat(run, name, duration, work, [&] {
      std::atomic<std::int64_t> pieces_left = static_cast<std::int64_t>(pieces) * std::ssize(run.cpus);
      return team.run([&](std::size_t /*thread*/) {
        while (pieces_left-- > 0) {
          if (flops_pass(pass) != expected) right = false;
        }
      });
    });
    verify(right, name);
    rows.push_back(make_row(name, timing, work, team.size()));
    rows.back().details["best_flops_per_second"] = work.flops * timing.best;
    if (timing.interrupted) return rows;
  }
  if (const auto peak = read_theoretical_peak(run.sysfs, run.cpus)) {
    rows.back().details["theoretical_flops_per_second"] = *peak * (options.precision == Precision::kSingle ? 2 : 1);
  }
  return rows;
}

}  // namespace pciemon::load
