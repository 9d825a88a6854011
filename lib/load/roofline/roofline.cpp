#include "load/roofline/roofline.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "load/cpu/fft.h"
#include "load/cpu/flops.h"
#include "load/cpu/gemm.h"
#include "load/cpu/stream.h"

namespace pciemon::load {
namespace {

void place_under_the_ceilings(std::vector<Row>& rows, const Ceilings& ceilings) {
  for (Row& row : rows) {
    if (row.bytes_per_second == 0) continue;
    const double intensity = row.flops_per_second / row.bytes_per_second;
    row.details["flops_per_byte"] = intensity;
    row.details["roof_ratio"] =
        row.flops_per_second / std::min(ceilings.flops_per_second, intensity * ceilings.bytes_per_second);
  }
}

// Like the rows of the sweep, which would otherwise exceed it, a ceiling is the rate of the best pass.
Row measure_peak(const Run& run) {
  Row peak = run_flops(run, {Precision::kDouble, true}).back();
  peak.details["mean_flops_per_second"] = std::exchange(peak.flops_per_second, peak.details["best_flops_per_second"]);
  return peak;
}

}  // namespace

Report run_roofline(const Run& run, std::optional<double> bytes_per_second, std::optional<double> flops_per_second) {
  if (bytes_per_second && flops_per_second) return {.ceilings = Ceilings{*bytes_per_second, *flops_per_second}};
  Run arrays = run;
  arrays.duration = run.duration / 6;
  Run own_size = arrays;  // The size is in bytes, and the other kernels count theirs in points or rows.
  own_size.size.reset();
  const auto measure_triad = [&, for_triad = arrays] {
    const auto rows = run_stream(for_triad, {StreamPass::kTriad});
    return rows.empty() ? Row{"triad"} : rows.back();
  };
  Report roofline{.rows = {measure_triad(), measure_peak(own_size)}};
  const auto add = [&](const std::vector<Row>& rows) {
    roofline.rows.insert(roofline.rows.end(), rows.begin(), rows.end());
  };
  arrays.duration *= 2;
  if (run.proceed("sweep", 0)) add(run_stream(arrays, {.sweep = Sweep::kIntensity}));
  if (run.proceed("fft", 0)) add(run_fft(own_size));
  if (run.proceed("gemm", 0)) add(run_gemm(own_size));

  const auto settle = [&](std::string_view name, std::optional<double> given, std::size_t own_row, double Row::*rate,
                          const std::function<Row()>& measure) {
    const SettledCeiling settled = settle_ceiling(
        roofline.rows, own_row, rate, [&] { return !given && run.proceed("ceiling", 0) ? measure() : Row{}; });
    if (given && std::ranges::max(roofline.rows, {}, rate).*rate > kMostOfACeiling * *given)
      roofline.notes.push_back(fmt::format("This host exceeds the {} ceiling that was given.", name));
    if (given || settled.taken_from.empty()) return given.value_or(settled.rate);
    roofline.disturbed = true;
    roofline.notes.push_back(
        fmt::format("{} exceeded the {} ceiling, so its rate stands in for it. The true ceiling may be higher.",
                    settled.taken_from, name));
    return settled.rate;
  };
  roofline.ceilings =
      Ceilings{settle("memory", bytes_per_second, 0, &Row::bytes_per_second, measure_triad),
               settle("compute", flops_per_second, 1, &Row::flops_per_second, [&] { return measure_peak(own_size); })};
  std::erase_if(roofline.rows,
                [](const Row& row) { return row.details.empty(); });  // interrupted before its first pass
  place_under_the_ceilings(roofline.rows, *roofline.ceilings);
  return roofline;
}

}  // namespace pciemon::load
