#include "load/kernels.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "host/units.h"
#include "load/cpu/fft_plan.h"

namespace pciemon::load {
namespace {

template <std::optional<double> (*kParse)(std::string_view)>
std::optional<double> above_zero(std::string_view text) {
  const auto value = kParse(text);
  return value > 0 ? value : std::nullopt;
}

std::optional<double> parse_bytes_or_count(std::string_view text) {
  const auto bytes = parse_bytes(text);
  return bytes ? bytes : parse_count(text);
}

std::optional<Work> parse_held_byte_rate(std::string_view text) {
  const auto bytes = above_zero<parse_byte_rate>(text);
  return bytes ? std::optional(Work{.bytes = *bytes}) : std::nullopt;
}

std::optional<Work> parse_held_flop_rate(std::string_view text) {
  const auto flops = above_zero<parse_flop_rate>(text);
  return flops ? std::optional(Work{.flops = *flops}) : std::nullopt;
}

std::optional<Work> parse_held_rate(std::string_view text) {
  const auto rate = parse_held_flop_rate(text);
  return rate ? rate : parse_held_byte_rate(text);
}

std::optional<std::string> fft_sizes_instead_of(double size) {
  const auto points = static_cast<std::size_t>(std::min(size, 0x1p60));
  if (is_fft_length(points)) return std::nullopt;
  const auto [below, above] = nearest_fft_lengths(points);
  return fmt::format("2^a 3^b 5^c points, such as {} or {}", below, above);
}

}  // namespace

const Form<double> kBytesForm{"SIZE", "bytes such as 512MB or 2GiB", above_zero<parse_bytes_or_count>};
const Form<double> kCountForm{"N", "a whole number such as 2000, 5e6 or 2^24", above_zero<parse_count>};
const Form<double> kByteRateForm{"RATE", "a rate such as 20GB/s", above_zero<parse_byte_rate>};
const Form<double> kFlopRateForm{"RATE", "a rate such as 4TFLOP/s", above_zero<parse_flop_rate>};
const Form<Work> kHeldByteRateForm{"RATE", "a rate of bytes such as 5GB/s", parse_held_byte_rate};
const Form<Work> kHeldFlopRateForm{"RATE", "a rate of FLOPs such as 20GFLOP/s", parse_held_flop_rate};
const Form<Work> kHeldRateForm{"RATE", "a rate such as 5GB/s or 20GFLOP/s", parse_held_rate};

// A number without a unit must be whole. Only bytes can have a fraction, as 0.1KiB does.
std::string format_size(double size) { return fmt::format("{}{}", size, size == std::trunc(size) ? "" : "B"); }

std::string format_held_rate(Work rate) {
  return rate.bytes > 0 ? fmt::format("{}B/s", rate.bytes) : fmt::format("{}FLOP/s", rate.flops);
}

std::span<const Kernel> kernels() {
  static const std::array<Kernel, std::variant_size_v<KernelOptions>> table{{
      {.name = "stream", .defaults = StreamOptions{}, .size = &kBytesForm, .rate = &kHeldRateForm},
      {.name = "flops", .defaults = FlopsOptions{}, .rate = &kHeldFlopRateForm},
      {.name = "stride", .defaults = StrideOptions{}, .size = &kBytesForm, .rate = &kHeldByteRateForm},
      {.name = "gemm", .defaults = GemmOptions{}, .size = &kCountForm, .rate = &kHeldRateForm},
      {.name = "fft",
       .defaults = FftOptions{},
       .size = &kCountForm,
       .sizes_instead_of = fft_sizes_instead_of,
       .rate = &kHeldRateForm},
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

}  // namespace pciemon::load
