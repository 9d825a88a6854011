#include "load/roofline/roofline.h"

#include <algorithm>

#include "load/cpu/fft.h"
#include "load/cpu/flops.h"
#include "load/cpu/gemm.h"
#include "load/cpu/stream.h"

namespace pciemon::load {

Roofline run_roofline(const Run& run, std::optional<double> bytes_per_second, std::optional<double> flops_per_second) {
  if (bytes_per_second && flops_per_second) return {{*bytes_per_second, *flops_per_second}, {}};
  Run arrays = run;
  arrays.duration = run.duration / 6;
  Run own_size = arrays;  // The size is in bytes, and the other kernels count theirs in points or rows.
  own_size.size.reset();
  Roofline roofline;
  const auto add = [&](const std::vector<Row>& rows) {
    roofline.rows.insert(roofline.rows.end(), rows.begin(), rows.end());
    return rows.empty() ? Row{} : rows.back();
  };
  const Row triad = add(run_stream(arrays, {StreamPass::kTriad}));
  const Row peak = add(run_flops(own_size, {Precision::kDouble, true}));
  roofline.ceilings = {bytes_per_second.value_or(triad.bytes_per_second),
                       flops_per_second.value_or(peak.flops_per_second)};
  arrays.duration *= 2;
  if (run.proceed("sweep", 0)) add(run_stream(arrays, {.sweep = Sweep::kIntensity}));
  if (run.proceed("fft", 0)) add(run_fft(own_size));
  if (run.proceed("gemm", 0)) add(run_gemm(own_size));
  for (Row& row : roofline.rows) {
    if (row.bytes_per_second == 0) continue;
    const double intensity = row.flops_per_second / row.bytes_per_second;
    row.details["flops_per_byte"] = intensity;
    row.details["roof_ratio"] = row.flops_per_second / std::min(roofline.ceilings.flops_per_second,
                                                                intensity * roofline.ceilings.bytes_per_second);
  }
  return roofline;
}

}  // namespace pciemon::load
