#include "load/cpu/gemm_simd.h"

#include <algorithm>
#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "load/cpu/gemm_simd.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pciemon::load::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Doubles = hn::ScalableTag<double>;
constexpr std::size_t kLanes = hn::MaxLanes(Doubles());
constexpr std::size_t kLineDoubles = 8;
// The sums, a row of B and one factor of A take 28 of AVX-512's 32 registers, and 15 of the others' 16.
constexpr std::size_t kRows = kLanes == 8 ? 8 : 6;
constexpr std::size_t kVectors = kLanes == 8 ? 3 : 2;
constexpr std::size_t kColumns = kVectors * kLanes;

void pack(const double* b, std::size_t stride, std::size_t depth, std::size_t columns, double* packed) {
  constexpr std::size_t kRowsAhead = 4;  // no hardware prefetcher follows a stride this long
  for (std::size_t k = 0; k < depth; ++k, b += stride) {
    for (std::size_t column = 0; column < columns; column += kColumns) {
#pragma GCC unroll 3
      for (std::size_t i = 0; i < kColumns; i += kLanes) {
        if (k + kRowsAhead < depth && i % kLineDoubles == 0) hwy::Prefetch(b + kRowsAhead * stride + column + i);
        hn::Store(hn::Load(Doubles(), b + column + i), Doubles(), packed + column * depth + k * kColumns + i);
      }
    }
  }
}

HWY_INLINE void multiply_tile(const GemmBlock& block, const double* a, const double* b, double* c) {
  const Doubles d;
  constexpr std::size_t kStepsAhead = 8;  // B comes from the L2 cache
  const std::size_t stride = block.stride;
  const bool adds_to_c = block.adds_to_c;
  std::array<hn::Vec<Doubles>, kRows * kVectors> sums;
#pragma GCC unroll 24
  for (std::size_t i = 0; i < sums.size(); ++i) {
    sums[i] = hn::Zero(d);
    hwy::Prefetch(c + i / kVectors * stride + i % kVectors * kLanes);
  }
#pragma GCC unroll 4
  for (const double* const end = a + block.depth; a != end; ++a, b += kColumns) {
    std::array<hn::Vec<Doubles>, kVectors> of_b;
#pragma GCC unroll 3
    for (std::size_t i = 0; i < kVectors; ++i) {
      of_b[i] = hn::Load(d, b + i * kLanes);
      if (i * kLanes % kLineDoubles == 0) hwy::Prefetch(b + kStepsAhead * kColumns + i * kLanes);
    }
#pragma GCC unroll 8
    for (std::size_t row = 0; row < kRows; ++row) {
      const auto factor = hn::Set(d, a[row * stride]);
#pragma GCC unroll 3
      for (std::size_t i = 0; i < kVectors; ++i)
        sums[row * kVectors + i] = hn::MulAdd(factor, of_b[i], sums[row * kVectors + i]);
    }
  }
#pragma GCC unroll 24
  for (std::size_t i = 0; i < sums.size(); ++i) {
    double* place = c + i / kVectors * stride + i % kVectors * kLanes;
    hn::Store(adds_to_c ? hn::Add(hn::Load(d, place), sums[i]) : sums[i], d, place);
  }
}

// A tile's rows of A stay in the L1 cache while it moves along them. Meanwhile the next rows are fetched, bit by bit.
void multiply(const GemmBlock& block) {
  const std::size_t tiles = block.columns / kColumns;
  const std::size_t fetched_by_a_tile = (block.depth / tiles / kLineDoubles + 1) * kLineDoubles;
  for (std::size_t row = 0; row < block.rows; row += kRows) {
    const double* a = block.a + row * block.stride;
    const std::size_t to_fetch = row + kRows < block.rows ? block.depth : 0;
    for (std::size_t tile = 0; tile < tiles; ++tile) {
      for (std::size_t k = tile * fetched_by_a_tile; k < std::min((tile + 1) * fetched_by_a_tile, to_fetch);
           k += kLineDoubles) {
#pragma GCC unroll 8
        for (std::size_t next = kRows; next < 2 * kRows; ++next) hwy::Prefetch(a + next * block.stride + k);
      }
      multiply_tile(block, a, block.packed_b + tile * kColumns * block.depth,
                    block.c + row * block.stride + tile * kColumns);
    }
  }
}

GemmKernel gemm_kernel() { return {kRows, kColumns, pack, multiply}; }

}  // namespace pciemon::load::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pciemon::load {

HWY_EXPORT(gemm_kernel);

GemmKernel gemm_kernel() { return HWY_DYNAMIC_DISPATCH(gemm_kernel)(); }

}  // namespace pciemon::load
#endif
