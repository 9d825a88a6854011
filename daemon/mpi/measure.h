#pragma once

#include "load/kernels.h"

namespace pciemon::mpi {

struct Options {
  std::optional<double> points;
  Duration duration = load::kDefaultDuration;
  bool alltoall = false;
};

/// This process's place among all ranks, and among those on its host.
struct World {
  /// Every rank must construct it.
  World();

  int rank = 0;
  int ranks = 0;
  int rank_on_host = 0;
  int ranks_on_host = 0;
};

/// Times the distributed FFT, and checks its result. Every rank must call it. Throws Error.
load::Row measure_fft(const Options& options, const World& world);

}  // namespace pciemon::mpi
