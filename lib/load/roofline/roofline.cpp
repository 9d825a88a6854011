#include "load/roofline/roofline.h"

#include <algorithm>

#include "load/cpu/fft.h"
#include "load/cpu/flops.h"
#include "load/cpu/gemm.h"
#include "load/cpu/stream.h"

namespace pciemon::load {

std::string_view JobTimes::limit() const {
  if (transfer_seconds > std::max(memory_seconds, compute_seconds)) return "transfer";
  return compute_seconds > memory_seconds ? "compute" : "memory";
}

JobTimes time_job(const Job& job, const Ceilings& ceilings) {
  return {job.work.bytes / ceilings.bytes_per_second, job.work.flops / ceilings.flops_per_second,
          job.transfer_bytes > 0 ? job.transfer_bytes / job.link_bytes_per_second : 0};
}

Roofline run_roofline(const Run& run, std::optional<double> bytes_per_second, std::optional<double> flops_per_second) {
  if (bytes_per_second && flops_per_second) return {{*bytes_per_second, *flops_per_second}, {}};
  Run arrays = run;
  arrays.duration = run.duration / 6;
  Run own_size = arrays;  // a size in bytes means nothing to the other kernels
  own_size.size.reset();
  Roofline roofline;
  const auto add = [&](const std::vector<Row>& rows) {
    roofline.rows.insert(roofline.rows.end(), rows.begin(), rows.end());
    return rows.back();
  };
  const Row triad = add(run_stream(arrays, {"triad", Sweep::kNone}));
  const Row peak = add(run_flops(own_size, {Precision::kDouble, true}));
  roofline.ceilings = {bytes_per_second.value_or(triad.bytes_per_second),
                       flops_per_second.value_or(peak.flops_per_second)};
  arrays.duration *= 2;
  if (run.proceed("sweep", 0)) add(run_stream(arrays, {"", Sweep::kIntensity}));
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
