#pragma once

#include <span>

#include "load/cpu/fft_plan.h"
#include "load/run.h"

namespace pciemon::load {

/// A one-dimensional transform of complex doubles, in place and in natural order.
class Fft {
 public:
  /// Throws Error unless the length is 2^a 3^b 5^c. A transform that the watch ends leaves nonsense.
  Fft(Team& team, std::size_t length, PassWatch* watch = nullptr);

  [[nodiscard]] std::span<Complex> data() const { return {data_.as<Complex>(), plan_.length}; }
  Duration forward() { return transform(false); }
  /// Includes the division by the length.
  Duration inverse() { return transform(true); }

 private:
  Duration transform(bool inverse);

  Team& team_;
  PassWatch* watch_;
  FftPlan plan_;
  std::size_t tile_doubles_;
  Pages data_;
  Pages transposed_;
  Pages tiles_;
};

/// Input that can be made again from its index, so that checking needs no copy of it.
Complex fft_noise(std::size_t index);

/// Transforms `run.size` points forward and back, at 5 N log2 N FLOPs each way, as HPC Challenge counts them.
std::vector<Row> run_fft(const Run& run);

}  // namespace pciemon::load
