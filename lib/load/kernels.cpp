#include "load/kernels.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "host/error.h"
#include "load/cpu/fft.h"
#include "load/cpu/gemm.h"
#include "load/cpu/instruction_set.h"
#include "load/cpu/stride.h"
#include "load/roofline/roofline.h"

namespace pciemon::load {
namespace {

std::optional<std::string> fft_sizes_instead_of(double size) {
  const auto points = static_cast<std::size_t>(std::min(size, 0x1p60));
  if (is_fft_length(points)) return std::nullopt;
  const auto [below, above] = nearest_fft_lengths(points);
  return fmt::format("2^a 3^b 5^c points, such as {} or {}", below, above);
}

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

Report report_of(const Run& run, const DiskOptions& options) {
  return {.rows = run_disk(run, options), .device = printable(options.path), .verified = false};
}

// In single precision, as the GPU's are.
Ceilings measure_host_briefly(const Run& run) {
  const Run brief{run.sysfs, run.procfs, run.cpus, std::chrono::milliseconds(200)};
  return {run_stream(brief, {StreamPass::kTriad}).front().bytes_per_second,
          run_flops(brief, {Precision::kSingle, true}).front().flops_per_second};
}

Report report_of(const Run& run, const GpuOptions& options) {
  GpuResults results = run_gpu(run, options);
  Report report{.rows = std::move(results.rows), .device = results.device};
  if (!results.offload) return report;
  report.ceilings = results.offload->ceilings;
  report.link_bytes_per_second = results.offload->link_bytes_per_second;
  const Ceilings host = measure_host_briefly(run);
  for (const int intensity : {1, 10, 100, 1000})
    report.break_even.push_back({intensity, break_even_bytes(host, *results.offload, intensity)});
  return report;
}

Report report_of_cpu_roofline(const Run& run, const RooflineOptions& options) {
  if (options.job_transfer_bytes && !options.link_bytes_per_second)
    throw Error("--job-transfer needs --link-rate, such as 25GB/s for the payload of a Gen4 x16 link");
  Roofline roofline = run_roofline(run, options.memory_bytes_per_second, options.compute_flops_per_second);
  return {.rows = std::move(roofline.rows), .ceilings = roofline.ceilings};
}

Report report_of(const Run& run, const RooflineOptions& options) {
  Report report = options.on_gpu ? report_of(run, options.gpu) : report_of_cpu_roofline(run, options);
  if (report.ceilings && (options.job_bytes || options.job_flops || options.job_transfer_bytes)) {
    const Job job{{options.job_bytes.value_or(0), options.job_flops.value_or(0)},
                  options.job_transfer_bytes.value_or(0),
                  options.link_bytes_per_second.value_or(report.link_bytes_per_second.value_or(0))};
    report.job = time_job(job, *report.ceilings);
  }
  return report;
}

const Kernel& kernel_of(const KernelOptions& options) {
  return *std::ranges::find(kernels(), options.index(), [](const Kernel& kernel) { return kernel.defaults.index(); });
}

}  // namespace

std::span<const Kernel> kernels() {
  static const std::array<Kernel, std::variant_size_v<KernelOptions>> table{{
      {.name = "stream",
       .defaults = StreamOptions{},
       .size = &kBytesForm,
       .rate = &kHeldRateForm,
       .can_be_scheduled = true},
      {.name = "flops", .defaults = FlopsOptions{}, .rate = &kHeldFlopRateForm, .can_be_scheduled = true},
      {.name = "stride",
       .defaults = StrideOptions{},
       .size = &kBytesForm,
       .rate = &kHeldByteRateForm,
       .can_be_scheduled = true},
      {.name = "gemm",
       .defaults = GemmOptions{},
       .size = &kCountForm,
       .rate = &kHeldRateForm,
       .can_be_scheduled = true},
      {.name = "fft",
       .defaults = FftOptions{},
       .size = &kCountForm,
       .sizes_instead_of = fft_sizes_instead_of,
       .rate = &kHeldRateForm,
       .can_be_scheduled = true},
      {.name = "disk",
       .defaults = DiskOptions{},
       .size = &kBytesForm,
       .rate = &kHeldByteRateForm,
       .default_threads = 1},
      {.name = "gpu", .defaults = GpuOptions{}, .size = &kBytesForm, .rate = &kHeldByteRateForm},
      // It takes no rate, because a kernel that pauses would not find the ceilings.
      {.name = "roofline", .defaults = RooflineOptions{}, .size = &kBytesForm},
  }};
  return table;
}

const Kernel& find_kernel(std::string_view name) {
  const auto table = kernels();
  const auto kernel = std::ranges::find(table, name, &Kernel::name);
  if (kernel == table.end()) throw Error(fmt::format("there is no load kernel '{}'", printable(name)));
  return *kernel;
}

Report run_kernel(const KernelOptions& options, const CommonOptions& common, const Progress& progress) {
  const Kernel& kernel = kernel_of(options);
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
  Report report = std::visit([&](const auto& own) { return report_of(run, own); }, options);
  report.kernel = kernel.name;
  report.instruction_set = instruction_set_in_use();
  report.interrupted = interrupted;
  return report;
}

}  // namespace pciemon::load
