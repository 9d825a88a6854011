#pragma once

#include <cstddef>

namespace pciemon::load {

enum class Precision { kSingle, kDouble };

/// Enough chains to fill two pipes of latency four or five, and few enough for sixteen registers.
inline constexpr std::size_t kFullChains = 12;

struct FlopsPass {
  Precision precision = Precision::kDouble;
  bool multiply_add = true;
  std::size_t chains = kFullChains;  ///< 1, 4 or kFullChains.
  std::size_t lanes = 1;             ///< A power of two, up to vector_lanes().
  std::size_t steps = 0;             ///< Below 2^23, so that a float counts them exactly.
};

/// Chain c starts at c, and gains 1 in each step. Returns the sum of all chains and lanes.
double flops_pass(const FlopsPass& pass);

std::size_t vector_lanes(Precision precision);

}  // namespace pciemon::load
