#include "load/cpu/flops_simd.h"

#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "load/cpu/flops_simd.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pciemon::load::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <typename D, bool kMultiplyAdd, std::size_t kChains>
HWY_NOINLINE double run_chains(std::size_t steps) {
  using T = hn::TFromD<D>;
  const D d;
  volatile const T opaque_one = 1;
  const auto factor = hn::Set(d, opaque_one);
  const auto term = hn::Set(d, opaque_one);
  std::array<hn::Vec<D>, kChains> x;
#pragma GCC unroll 12
  for (std::size_t c = 0; c < kChains; ++c) x[c] = hn::Set(d, static_cast<T>(c));
  for (std::size_t step = 0; step < steps; ++step) {
#pragma GCC unroll 12
    for (std::size_t c = 0; c < kChains; ++c)
      x[c] = kMultiplyAdd ? hn::MulAdd(x[c], factor, term) : hn::Add(x[c], term);
  }
  std::array<T, kChains * hn::MaxLanes(d)> results{};
#pragma GCC unroll 12
  for (std::size_t c = 0; c < kChains; ++c) hn::StoreU(x[c], d, results.data() + c * hn::MaxLanes(d));
  double sum = 0;
  for (const T result : results) sum += static_cast<double>(result);
  return sum;
}

template <typename D, bool kMultiplyAdd>
double with_chains(const FlopsPass& pass) {
  if (pass.chains == 1) return run_chains<D, kMultiplyAdd, 1>(pass.steps);
  return pass.chains == 4 ? run_chains<D, kMultiplyAdd, 4>(pass.steps)
                          : run_chains<D, kMultiplyAdd, kFullChains>(pass.steps);
}

template <typename T, std::size_t kLanes = 1>
double with_lanes(const FlopsPass& pass) {
  if constexpr (kLanes < hn::MaxLanes(hn::ScalableTag<T>())) {
    if (pass.lanes > kLanes) return with_lanes<T, 2 * kLanes>(pass);
  }
  using D = hn::CappedTag<T, kLanes>;
  return pass.multiply_add ? with_chains<D, true>(pass) : with_chains<D, false>(pass);
}

double flops_pass(const FlopsPass& pass) {
  return pass.precision == Precision::kSingle ? with_lanes<float>(pass) : with_lanes<double>(pass);
}

std::size_t vector_lanes(Precision precision) {
  return precision == Precision::kSingle ? hn::Lanes(hn::ScalableTag<float>()) : hn::Lanes(hn::ScalableTag<double>());
}

}  // namespace pciemon::load::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pciemon::load {

HWY_EXPORT(flops_pass);
HWY_EXPORT(vector_lanes);

double flops_pass(const FlopsPass& pass) { return HWY_DYNAMIC_DISPATCH(flops_pass)(pass); }

std::size_t vector_lanes(Precision precision) { return HWY_DYNAMIC_DISPATCH(vector_lanes)(precision); }

}  // namespace pciemon::load
#endif
