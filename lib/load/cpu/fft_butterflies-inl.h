// Short transforms on tiles. A tile holds one transform in each lane, with a vector of real parts and then one of
// imaginary parts for each point, so that no butterfly needs a shuffle.

// Highway includes this once for each instruction set, and flips its toggle in between.
#if defined(PCIEMON_FFT_BUTTERFLIES) == defined(HWY_TARGET_TOGGLE)
#ifdef PCIEMON_FFT_BUTTERFLIES
#undef PCIEMON_FFT_BUTTERFLIES
#else
#define PCIEMON_FFT_BUTTERFLIES
#endif

#include <hwy/highway.h>

#include <array>

#include "load/cpu/fft_plan.h"

HWY_BEFORE_NAMESPACE();
namespace pciemon::load::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Doubles = hn::ScalableTag<double>;
using Vector = hn::Vec<Doubles>;
constexpr std::size_t kLanes = hn::MaxLanes(Doubles());
constexpr std::size_t kPoint = 2 * kLanes;  // doubles in one point of a tile

struct Point {
  Vector re;
  Vector im;
};

HWY_INLINE Point load_point(const double* at) { return {hn::Load(Doubles(), at), hn::Load(Doubles(), at + kLanes)}; }

HWY_INLINE void store_point(const Point& point, double* at) {
  hn::Store(point.re, Doubles(), at);
  hn::Store(point.im, Doubles(), at + kLanes);
}

HWY_INLINE Point plus(const Point& a, const Point& b) { return {hn::Add(a.re, b.re), hn::Add(a.im, b.im)}; }
HWY_INLINE Point minus(const Point& a, const Point& b) { return {hn::Sub(a.re, b.re), hn::Sub(a.im, b.im)}; }
HWY_INLINE Point plus_i(const Point& a, const Point& b) { return {hn::Sub(a.re, b.im), hn::Add(a.im, b.re)}; }
HWY_INLINE Point minus_i(const Point& a, const Point& b) { return {hn::Add(a.re, b.im), hn::Sub(a.im, b.re)}; }

HWY_INLINE Point scaled(const Point& a, double factor) {
  return {hn::Mul(a.re, hn::Set(Doubles(), factor)), hn::Mul(a.im, hn::Set(Doubles(), factor))};
}

HWY_INLINE Point plus_scaled(const Point& a, const Point& b, double factor) {
  return {hn::MulAdd(b.re, hn::Set(Doubles(), factor), a.re), hn::MulAdd(b.im, hn::Set(Doubles(), factor), a.im)};
}

HWY_INLINE Point times(const Point& a, const Point& b) {
  return {hn::NegMulAdd(a.im, b.im, hn::Mul(a.re, b.re)), hn::MulAdd(a.im, b.re, hn::Mul(a.re, b.im))};
}

HWY_INLINE void butterfly(std::array<Point, 2>& x) { x = {plus(x[0], x[1]), minus(x[0], x[1])}; }

HWY_INLINE void butterfly(std::array<Point, 3>& x) {
  constexpr double kSin120 = 0.86602540378443864676;
  const Point sum = plus(x[1], x[2]);
  const Point middle = plus_scaled(x[0], sum, -0.5);
  const Point side = scaled(minus(x[1], x[2]), kSin120);
  x = {plus(x[0], sum), minus_i(middle, side), plus_i(middle, side)};
}

HWY_INLINE void butterfly(std::array<Point, 4>& x) {
  const Point even_sum = plus(x[0], x[2]);
  const Point even_difference = minus(x[0], x[2]);
  const Point odd_sum = plus(x[1], x[3]);
  const Point odd_difference = minus(x[1], x[3]);
  x = {plus(even_sum, odd_sum), minus_i(even_difference, odd_difference), minus(even_sum, odd_sum),
       plus_i(even_difference, odd_difference)};
}

HWY_INLINE void butterfly(std::array<Point, 5>& x) {
  constexpr double kCos72 = 0.30901699437494742410;
  constexpr double kCos144 = -0.80901699437494742410;
  constexpr double kSin72 = 0.95105651629515357212;
  constexpr double kSin144 = 0.58778525229247312917;
  const Point outer_sum = plus(x[1], x[4]);
  const Point inner_sum = plus(x[2], x[3]);
  const Point outer_difference = minus(x[1], x[4]);
  const Point inner_difference = minus(x[2], x[3]);
  const Point first = plus_scaled(plus_scaled(x[0], outer_sum, kCos72), inner_sum, kCos144);
  const Point second = plus_scaled(plus_scaled(x[0], outer_sum, kCos144), inner_sum, kCos72);
  const Point first_side = plus_scaled(scaled(outer_difference, kSin72), inner_difference, kSin144);
  const Point second_side = plus_scaled(scaled(outer_difference, kSin144), inner_difference, -kSin72);
  x = {plus(x[0], plus(outer_sum, inner_sum)), minus_i(first, first_side), minus_i(second, second_side),
       plus_i(second, second_side), plus_i(first, first_side)};
}

template <std::size_t kRadix, bool kTwiddled>
void run_butterflies(const ShortFft::Stage& stage, const double* in, double* out, std::size_t points) {
  const std::size_t leg = stage.span * kPoint;
  const Complex* const twiddles = stage.twiddles.data();
  for (std::size_t block = 0; block < points * kPoint; block += kRadix * leg) {
    const Complex* twiddle = twiddles;
    for (std::size_t at = block; at < block + leg; at += kPoint) {
      std::array<Point, kRadix> x;
#pragma GCC unroll 5
      for (std::size_t i = 0; i < kRadix; ++i) x[i] = load_point(in + at + i * leg);
      butterfly(x);
#pragma GCC unroll 5
      for (std::size_t i = 0; i < kRadix; ++i) {
        if (kTwiddled && i > 0) {
          x[i] = times(x[i], {hn::Set(Doubles(), twiddle->real()), hn::Set(Doubles(), twiddle->imag())});
          ++twiddle;
        }
        store_point(x[i], out + at + i * leg);
      }
    }
  }
}

template <std::size_t kRadix = 2>
void run_stage(const ShortFft::Stage& stage, const double* in, double* out, std::size_t points) {
  if constexpr (kRadix < 5) {
    if (stage.radix > kRadix) return run_stage<kRadix + 1>(stage, in, out, points);
  }
  stage.span > 1 ? run_butterflies<kRadix, true>(stage, in, out, points)
                 : run_butterflies<kRadix, false>(stage, in, out, points);
}

// Depth first, so that each piece is finished while it is in the L1 cache. `in` may be `out`.
inline void transform_tile(const ShortFft& fft, const double* in, double* out) {
  constexpr std::size_t kPointsInL1 = 20480 / (8 * kPoint);
  if (fft.stages.empty()) store_point(load_point(in), out);
  std::size_t piece = fft.length;
  for (const ShortFft::Stage& stage : fft.stages) {
    if (piece > kPointsInL1) piece = stage.span;
  }
  for (std::size_t start = 0; start < fft.length; start += piece) {
    for (const ShortFft::Stage& stage : fft.stages) {
      const std::size_t points = std::max(stage.radix * stage.span, piece);
      const double* source = &stage == fft.stages.data() ? in : out;
      if (start % points == 0) run_stage(stage, source + start * kPoint, out + start * kPoint, points);
    }
  }
}

}  // namespace pciemon::load::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
