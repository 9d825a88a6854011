#include "load/cpu/fft_simd.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "load/cpu/fft_simd.cpp"
#include <hwy/foreach_target.h>

#include <hwy/aligned_allocator.h>
#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include "load/cpu/fft_butterflies-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pciemon::load::HWY_NAMESPACE {

constexpr std::size_t kTiles = kFftGroup / kLanes;
constexpr std::size_t kRowDoubles = 2 * kFftGroup;
constexpr std::size_t kLineDoubles = 8;
constexpr std::size_t kProductsBetweenExactTwiddles = 64;  // Each product adds to the rounding error.

// The extra point keeps the tiles of a group out of each other's cache sets.
HWY_INLINE std::size_t tile_doubles(const ShortFft& fft) { return (fft.length + 1) * kPoint; }

// The inverse is the forward transform with the real and imaginary parts exchanged, before and after.
HWY_INLINE Point exchanged_if(bool inverse, const Point& point) { return inverse ? Point{point.im, point.re} : point; }

void gather_columns(const FftPass& pass, std::size_t column) {
  constexpr std::size_t kRowsAhead = 12;  // no hardware prefetcher follows a stride this long
  const std::size_t rows = pass.plan->first.length;
  const std::size_t columns = pass.plan->second.length;
  const std::size_t width = std::min(kFftGroup, columns - column);
  const std::size_t tile = tile_doubles(pass.plan->first);
  std::array<double, kRowDoubles> padded{};
  for (std::size_t row = 0; row < rows; ++row) {
    const auto* source = reinterpret_cast<const double*>(pass.data + row * columns + column);
    for (std::size_t i = 0; row + kRowsAhead < rows && i < 2 * width; i += kLineDoubles) {
      hwy::Prefetch(source + 2 * kRowsAhead * columns + i);
    }
    if (width < kFftGroup) source = std::copy_n(source, 2 * width, padded.data()) - 2 * width;
#pragma GCC unroll 4
    for (std::size_t t = 0; t < kTiles; ++t) {
      Point point;
      hn::LoadInterleaved2(Doubles(), source + t * kPoint, point.re, point.im);
      store_point(exchanged_if(pass.inverse, point), pass.tiles + t * tile + row * kPoint);
    }
  }
}

// Separating the even lanes from the odd ones, log2(lanes) times over, transposes a square.
HWY_INLINE void transpose([[maybe_unused]] std::array<Vector, kLanes>& rows) {
#if HWY_TARGET != HWY_SCALAR
#pragma GCC unroll 3
  for (std::size_t round = 1; round < kLanes; round *= 2) {
    const std::array<Vector, kLanes> before = rows;
#pragma GCC unroll 4
    for (std::size_t i = 0; i < kLanes / 2; ++i) {
      rows[i] = hn::ConcatEven(Doubles(), before[2 * i + 1], before[2 * i]);
      rows[i + kLanes / 2] = hn::ConcatOdd(Doubles(), before[2 * i + 1], before[2 * i]);
    }
  }
#endif
}

Point twiddles_of(const Roots& roots, std::size_t row, std::size_t column) {
  HWY_ALIGN std::array<double, kPoint> parts{};
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    const Complex root = roots(row * (column + lane));
    parts[lane] = root.real();
    parts[kLanes + lane] = root.imag();
  }
  return load_point(parts.data());
}

void twiddle_and_transpose(const FftPass& pass, std::size_t column) {
  const ShortFft& fft = pass.plan->first;
  const std::size_t tile = tile_doubles(fft);
  const std::size_t padded_columns = fft_groups(pass.plan->second.length) * kFftGroup;
  const std::size_t padded_rows = (fft.length + kLanes - 1) / kLanes * kLanes;
  const std::uint32_t* position = fft.position.data();
  std::array<Point, kTiles> steps;
  std::array<Point, kTiles> twiddles;
  for (std::size_t t = 0; t < kTiles; ++t) steps[t] = twiddles_of(pass.plan->roots, 1, column + t * kLanes);
  std::size_t row = pass.first_row / kProductsBetweenExactTwiddles * kProductsBetweenExactTwiddles;
  for (std::size_t done = 0; done < padded_rows; done += kLanes, row = row + kLanes < padded_rows ? row + kLanes : 0) {
    double* out = pass.transposed + 2 * row * padded_columns + column * kPoint;
    for (std::size_t t = 0; t < kTiles; ++t) {
      Point twiddle = row % kProductsBetweenExactTwiddles == 0 ? twiddles_of(pass.plan->roots, row, column + t * kLanes)
                                                               : twiddles[t];
      std::array<Vector, kLanes> re;
      std::array<Vector, kLanes> im;
#pragma GCC unroll 8
      for (std::size_t i = 0; i < kLanes; ++i) {
        // Rows of the padding repeat the last one, and nothing reads what becomes of them.
        const Point point =
            times(load_point(pass.tiles + t * tile + position[std::min(row + i, fft.length - 1)] * kPoint), twiddle);
        re[i] = point.re;
        im[i] = point.im;
        twiddle = times(twiddle, steps[t]);
      }
      twiddles[t] = twiddle;
      transpose(re);
      transpose(im);
#pragma GCC unroll 8
      for (std::size_t i = 0; i < kLanes; ++i, out += kPoint) {
        hn::Stream(re[i], Doubles(), out);
        hn::Stream(im[i], Doubles(), out + kLanes);
      }
    }
  }
}

void fft_first_pass(const FftPass& pass, std::size_t group) {
  gather_columns(pass, group * kFftGroup);
  for (std::size_t t = 0; t < kTiles; ++t) {
    double* tile = pass.tiles + t * tile_doubles(pass.plan->first);
    transform_tile(pass.plan->first, tile, tile);
  }
  twiddle_and_transpose(pass, group * kFftGroup);
  hwy::FlushStream();
}

void fft_second_pass(const FftPass& pass, std::size_t group) {
  const ShortFft& fft = pass.plan->second;
  const std::size_t tile = tile_doubles(fft);
  const std::size_t columns = pass.plan->first.length;
  const std::size_t column = group * kFftGroup;
  const std::size_t width = std::min(kFftGroup, columns - column);
  for (std::size_t t = 0; t * kLanes < width; ++t) {
    transform_tile(fft, pass.transposed + 2 * (column + t * kLanes) * fft_groups(fft.length) * kFftGroup,
                   pass.tiles + t * tile);
  }
  const double scale = pass.inverse ? 1 / static_cast<double>(pass.plan->length) : 1;
  const bool whole_lines = width == kFftGroup && 2 * columns % kLineDoubles == 0;
  HWY_ALIGN std::array<double, kRowDoubles> line{};
  for (std::size_t row = 0; row < fft.length; ++row) {
    const double* source = pass.tiles + fft.position[row] * kPoint;
#pragma GCC unroll 4
    for (std::size_t t = 0; t < kTiles; ++t) {
      const Point point = exchanged_if(pass.inverse, scaled(load_point(source + t * tile), scale));
      hn::StoreInterleaved2(point.re, point.im, Doubles(), line.data() + t * kPoint);
    }
    auto* out = reinterpret_cast<double*>(pass.data + row * columns + column);
    if (!whole_lines) {
      std::copy_n(line.data(), 2 * width, out);
      continue;
    }
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kRowDoubles; i += kLanes)
      hn::Stream(hn::Load(Doubles(), line.data() + i), Doubles(), out + i);
  }
  hwy::FlushStream();
}

void fft_across(const AcrossPass& pass) {
  const std::size_t rows = pass.fft->length;
  const auto memory = hwy::AllocateAligned<double>(3 * rows * kPoint);
  double* const tile = memory.get();
  double* const twiddles = tile + rows * kPoint;
  double* const steps = twiddles + rows * kPoint;
  for (std::size_t row = 0; row < rows; ++row) {
    const Complex step = (*pass.roots)(row * kLanes);
    store_point({hn::Set(Doubles(), step.real()), hn::Set(Doubles(), step.imag())}, steps + row * kPoint);
  }
  std::array<Complex, kLanes> edge{};
  for (std::size_t column = 0; column < pass.columns; column += kLanes) {
    const std::size_t width = std::min(kLanes, pass.columns - column);
    for (std::size_t row = 0; row < rows; ++row) {
      const Complex* source =
          width < kLanes ? std::copy_n(pass.in[row] + column, width, edge.data()) - width : pass.in[row] + column;
      Point point;
      hn::LoadInterleaved2(Doubles(), reinterpret_cast<const double*>(source), point.re, point.im);
      store_point(point, tile + row * kPoint);
    }
    for (const ShortFft::Stage& stage : pass.fft->stages) run_stage(stage, tile, tile, rows);
    for (std::size_t row = 0; row < rows; ++row) {
      const bool exact = column / kLanes % kProductsBetweenExactTwiddles == 0;
      const Point twiddle =
          exact ? twiddles_of(*pass.roots, row, pass.first_column + column) : load_point(twiddles + row * kPoint);
      store_point(times(twiddle, load_point(steps + row * kPoint)), twiddles + row * kPoint);
      const Point point = times(load_point(tile + pass.fft->position[row] * kPoint), twiddle);
      hn::StoreInterleaved2(point.re, point.im, Doubles(),
                            reinterpret_cast<double*>(width < kLanes ? edge.data() : pass.out[row] + column));
      if (width < kLanes) std::copy_n(edge.data(), width, pass.out[row] + column);
    }
  }
}

}  // namespace pciemon::load::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pciemon::load {

HWY_EXPORT(fft_first_pass);
HWY_EXPORT(fft_second_pass);
HWY_EXPORT(fft_across);

void fft_across(const AcrossPass& pass) { HWY_DYNAMIC_DISPATCH(fft_across)(pass); }

void fft_first_pass(const FftPass& pass, std::size_t group) { HWY_DYNAMIC_DISPATCH(fft_first_pass)(pass, group); }

void fft_second_pass(const FftPass& pass, std::size_t group) { HWY_DYNAMIC_DISPATCH(fft_second_pass)(pass, group); }

}  // namespace pciemon::load
#endif
