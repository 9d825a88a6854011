#include <algorithm>

#include "host/error.h"
#include "host/system.h"
#include "load/circumstances.h"
#include "load/cpu/fft.h"
#include "load/cpu/gemm.h"
#include "load/cpu/instruction_set.h"
#include "load/cpu/stride.h"
#include "load/kernels.h"
#include "load/roofline/roofline.h"

namespace pciemon::load {
namespace {

Report report_of(const Run& run, StreamOptions options) {
  // A held load should be steady, so it is one operation. Triad has both bytes and FLOPs to hold.
  if (run.rate && !options.only) options.only = StreamPass::kTriad;
  return {.rows = run_stream(run, options)};
}

Report report_of(const Run& run, FlopsOptions options) {
  options.only_peak = options.only_peak || run.rate;
  return {.rows = run_flops(run, options)};
}

Report report_of(const Run& run, StrideOptions /*options*/) { return {.rows = run_stride(run)}; }
Report report_of(const Run& run, GemmOptions /*options*/) { return {.rows = run_gemm(run)}; }
Report report_of(const Run& run, FftOptions /*options*/) { return {.rows = run_fft(run)}; }
Report report_of(const Run& run, const DiskOptions& options) { return run_disk(run, options); }
Report report_of(const Run& run, const RdmaOptions& options) { return run_rdma(run, options); }

// The host's ceilings are measured in single precision, because they are compared with the GPU's.
Ceilings measure_host_briefly(const Run& run) {
  const Run brief{run.sysfs, run.procfs, run.cpus, std::chrono::milliseconds(200)};
  return {run_stream(brief, {StreamPass::kTriad}).front().bytes_per_second,
          run_flops(brief, {Precision::kSingle, true}).front().flops_per_second};
}

Report report_of(const Run& run, const GpuOptions& options) {
  GpuResults results = run_gpu(run, options);
  Report report{.rows = std::move(results.rows), .device = results.device};
  if (!results.is_gpu) report.notes.emplace_back("This device is no GPU, and its transfers may not cross PCIe.");
  if (!results.offload) return report;
  report.ceilings = results.offload->ceilings;
  report.link_bytes_per_second = results.offload->link_bytes_per_second;
  const Ceilings host = measure_host_briefly(run);
  for (const int intensity : {1, 10, 100, 1000})
    report.break_even.push_back({intensity, break_even_bytes(host, *results.offload, intensity)});
  return report;
}

Report report_of(const Run& run, const RooflineOptions& options) {
  if (!options.on_gpu && options.job_transfer_bytes && !options.link_bytes_per_second)
    throw Error("--job-transfer needs --link-rate, such as 25GB/s for the payload of a Gen4 x16 link");
  Report report = options.on_gpu ? report_of(run, options.gpu)
                                 : run_roofline(run, options.memory_bytes_per_second, options.compute_flops_per_second);
  if (report.ceilings && (options.job_bytes || options.job_flops || options.job_transfer_bytes)) {
    const Job job{{options.job_bytes.value_or(0), options.job_flops.value_or(0)},
                  options.job_transfer_bytes.value_or(0),
                  options.link_bytes_per_second.value_or(report.link_bytes_per_second.value_or(0))};
    report.job = time_job(job, *report.ceilings);
  }
  return report;
}

}  // namespace

Report run_kernel(const KernelOptions& options, const CommonOptions& common, const Progress& progress) {
  const Kernel& kernel =
      *std::ranges::find(kernels(), options.index(), [](const Kernel& each) { return each.defaults.index(); });
  if (!common.instruction_set.empty()) use_instruction_set(to_lower(common.instruction_set));
  const DiskTree sysfs("/sys");
  const DiskTree procfs("/proc");
  bool interrupted = false;
  const Run run{.sysfs = sysfs,
                .procfs = procfs,
                .cpus = choose_cpus(sysfs, common.threads ? common.threads : kernel.default_threads),
                .duration = common.duration,
                .size = common.size,
                .rate = common.rate,
                .proceed = [&](const std::string& row, double done) {
                  interrupted = interrupted || !progress(row, done);
                  return !interrupted;
                }};
  const std::string started = utc_time_now();
  const double throttled_before = read_throttled_periods(sysfs, procfs);
  const CpuTimes before = read_cpu_times(run.cpus);
  Report report = std::visit([&](const auto& own) { return report_of(run, own); }, options);
  report.kernel = kernel.name;
  report.instruction_set = instruction_set_in_use();
  report.interrupted = interrupted;
  report.host = read_host_name(procfs);
  report.cpu = read_cpu_name(procfs);
  report.time = started;
  if (const auto missed = common.rate && !interrupted ? missed_rate(*common.rate, report.rows) : std::nullopt)
    report.notes.push_back(*missed);
  const bool wants_all_of_its_cpus = report.device.empty() && !common.rate;
  if (const auto taken = wants_all_of_its_cpus ? taken_by_others(before, read_cpu_times(run.cpus)) : std::nullopt) {
    report.disturbed = true;
    report.notes.push_back(*taken);
  }
  if (read_throttled_periods(sysfs, procfs) > throttled_before)
    report.notes.emplace_back("A cgroup's CPU quota throttled the run, so this host can do more.");
  return report;
}

}  // namespace pciemon::load
