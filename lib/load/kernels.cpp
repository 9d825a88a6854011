#include "load/kernels.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "host/error.h"
#include "load/cpu/fft_plan.h"

namespace pciemon::load {
namespace {

std::optional<std::string> fft_sizes_instead_of(double size) {
  const auto points = static_cast<std::size_t>(std::min(size, 0x1p60));
  if (is_fft_length(points)) return std::nullopt;
  const auto [below, above] = nearest_fft_lengths(points);
  return fmt::format("2^a 3^b 5^c points, such as {} or {}", below, above);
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
       .default_threads = 1,
       .runs_on_cpus = false},
      {.name = "gpu", .defaults = GpuOptions{}, .size = &kBytesForm, .rate = &kHeldByteRateForm, .runs_on_cpus = false},
      {.name = "rdma",
       .defaults = RdmaOptions{},
       .size = &kBytesForm,
       .rate = &kHeldByteRateForm,
       .runs_on_cpus = false},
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

}  // namespace pciemon::load
