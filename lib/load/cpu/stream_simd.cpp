#include "load/cpu/stream_simd.h"

#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "load/cpu/stream_simd.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pciemon::load::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Doubles = hn::ScalableTag<double>;
constexpr std::size_t kDoubleLanes = hn::MaxLanes(Doubles());

template <StreamPass::Operation kOperation>
HWY_INLINE hn::Vec<Doubles> combine(const double* first, const double* second) {
  const Doubles d;
  const auto x = hn::Load(d, first);
  if constexpr (kOperation == StreamPass::kCopy) return x;
  if constexpr (kOperation == StreamPass::kScale) return hn::Mul(hn::Set(d, kStreamScalar), x);
  if constexpr (kOperation == StreamPass::kAdd) return hn::Add(x, hn::Load(d, second));
  return hn::MulAdd(hn::Set(d, kStreamScalar), hn::Load(d, second), x);
}

template <StreamPass::Operation kOperation, bool kBypassCache>
void sweep(const StreamPass pass) {
  constexpr std::size_t kStep = 4 * kDoubleLanes;
  for (std::size_t block = 0; block < pass.count; block += kStep) {
#pragma GCC unroll 4
    for (std::size_t offset = 0; offset < kStep; offset += kDoubleLanes) {
      const std::size_t i = block + offset;
      const auto result = combine<kOperation>(pass.first + i, pass.second + i);
      if constexpr (kBypassCache) {
        hn::Stream(result, Doubles(), pass.out + i);
      } else {
        hn::Store(result, Doubles(), pass.out + i);
      }
    }
  }
}

template <StreamPass::Operation kOperation>
void sweep(const StreamPass& pass) {
  pass.bypass_cache ? sweep<kOperation, true>(pass) : sweep<kOperation, false>(pass);
}

// Eight chains hide the latency of a multiply-add.
void intense_triad(const StreamPass pass) {
  constexpr std::size_t kChains = 8;
  volatile const double opaque_one = 1;
  const auto one = hn::Set(Doubles(), opaque_one);
  for (std::size_t i = 0; i < pass.count; i += kChains * kDoubleLanes) {
    std::array<hn::Vec<Doubles>, kChains> x;
#pragma GCC unroll 8
    for (std::size_t c = 0; c < kChains; ++c) {
      x[c] = combine<StreamPass::kTriad>(pass.first + i + c * kDoubleLanes, pass.second + i + c * kDoubleLanes);
    }
    for (std::size_t step = 0; step < pass.extra_steps; ++step) {
#pragma GCC unroll 8
      for (std::size_t c = 0; c < kChains; ++c) x[c] = hn::MulAdd(x[c], one, one);
    }
#pragma GCC unroll 8
    for (std::size_t c = 0; c < kChains; ++c) hn::Stream(x[c], Doubles(), pass.out + i + c * kDoubleLanes);
  }
}

void stream_pass(const StreamPass& pass) {
  switch (pass.operation) {
    case StreamPass::kCopy:
      sweep<StreamPass::kCopy>(pass);
      break;
    case StreamPass::kScale:
      sweep<StreamPass::kScale>(pass);
      break;
    case StreamPass::kAdd:
      sweep<StreamPass::kAdd>(pass);
      break;
    case StreamPass::kTriad:
      pass.extra_steps > 0 ? intense_triad(pass) : sweep<StreamPass::kTriad>(pass);
      break;
  }
  if (pass.bypass_cache) hwy::FlushStream();
}

template <std::size_t kWidth = 1>
void copy_at_width(float* out, const float* in, std::size_t count, std::size_t width) {
  if constexpr (kWidth < 16) {
    if (width > kWidth) return copy_at_width<2 * kWidth>(out, in, count, width);
  }
  const hn::CappedTag<float, kWidth> d;
  for (std::size_t step = 0; step < count; step += kWidth) {
#pragma GCC unroll 16
    for (std::size_t i = 0; i < kWidth; i += hn::MaxLanes(d)) hn::Store(hn::Load(d, in + step + i), d, out + step + i);
    asm volatile("" ::: "memory");  // or the compiler would widen the steps, or call memcpy
  }
}

void copy_floats(float* out, const float* in, std::size_t count, std::size_t width) {
  copy_at_width(out, in, count, width);
}

}  // namespace pciemon::load::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pciemon::load {

HWY_EXPORT(stream_pass);
HWY_EXPORT(copy_floats);

void stream_pass(const StreamPass& pass) { HWY_DYNAMIC_DISPATCH(stream_pass)(pass); }

void copy_floats(float* out, const float* in, std::size_t count, std::size_t width) {
  HWY_DYNAMIC_DISPATCH(copy_floats)(out, in, count, width);
}

}  // namespace pciemon::load
#endif
