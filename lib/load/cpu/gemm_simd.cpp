#include "load/cpu/gemm_simd.h"

#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "load/cpu/gemm_simd.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pciemon::load::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Twelve sums, two vectors of B and one of A take fifteen of AVX2's sixteen registers.
void multiply_tile(std::size_t depth, const double* a, const double* b, double* c, std::size_t stride) {
  const hn::ScalableTag<double> d;
  constexpr std::size_t kLanes = hn::MaxLanes(d);
  std::array<hn::Vec<decltype(d)>, 2 * kKernelRows> sums;
#pragma GCC unroll 12
  for (std::size_t i = 0; i < sums.size(); ++i) {
    sums[i] = hn::Zero(d);
    hwy::Prefetch(c + i / 2 * stride + i % 2 * kLanes);
  }
#pragma GCC unroll 4
  for (; depth > 0; --depth, a += kKernelRows, b += 2 * kLanes) {
    const auto left = hn::Load(d, b);
    const auto right = hn::Load(d, b + kLanes);
#pragma GCC unroll 6
    for (std::size_t row = 0; row < kKernelRows; ++row) {
      const auto factor = hn::Set(d, a[row]);
      sums[2 * row] = hn::MulAdd(factor, left, sums[2 * row]);
      sums[2 * row + 1] = hn::MulAdd(factor, right, sums[2 * row + 1]);
    }
  }
#pragma GCC unroll 12
  for (std::size_t i = 0; i < sums.size(); ++i) {
    double* place = c + i / 2 * stride + i % 2 * kLanes;
    hn::Store(hn::Add(hn::Load(d, place), sums[i]), d, place);
  }
}

GemmKernel gemm_kernel() { return multiply_tile; }

}  // namespace pciemon::load::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pciemon::load {

HWY_EXPORT(gemm_kernel);

GemmKernel gemm_kernel() { return HWY_DYNAMIC_DISPATCH(gemm_kernel)(); }

}  // namespace pciemon::load
#endif
