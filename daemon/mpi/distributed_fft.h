#pragma once

#include <mpi.h>

#include "load/cpu/fft.h"

namespace pciemon::mpi {

/// A transform of N = P x M x P points over P ranks, each of which holds M x P of them, in natural order.
///
/// A block transposition brings each rank M points of every rank, for a transform of length P across them and a
/// twiddle. A second gives it a sequence of M x P to transform by itself. A third sends the frequencies to their
/// owners.
class DistributedFft {
 public:
  /// Throws Error unless the length is 2^a 3^b 5^c, and a multiple of the square of the ranks.
  DistributedFft(load::Team& team, std::size_t length, int rank, int ranks, bool use_alltoall);

  [[nodiscard]] std::span<load::Complex> data() const { return {data_.as<load::Complex>(), ranks_ * block_}; }
  /// Every rank must call it.
  void forward();

 private:
  using Requests = std::vector<MPI_Request>;
  /// Where the points for, or from, each rank are.
  using Places = std::vector<load::Complex*>;

  [[nodiscard]] Places places(load::Complex* start, std::size_t stride) const;
  [[nodiscard]] Places staging(const load::Pages& pages, std::size_t piece) const;
  [[nodiscard]] std::size_t points_in(std::size_t piece) const { return std::min(piece_, block_ - piece * piece_); }
  void exchange(const Places& from, Places& to, std::size_t count, int tag, Requests& requests) const;
  void transform_across_ranks();
  void send_to_owners();

  std::size_t rank_;
  std::size_t ranks_;
  std::size_t block_;  ///< M, the points that a rank sends to each other rank.
  bool use_alltoall_;
  /// Blocks travel in pieces that fit a cache, so that one is worked on while the next is on its way.
  std::size_t piece_;
  std::size_t pieces_;
  load::ShortFft across_;
  load::Roots roots_;
  load::Fft local_;
  load::Pages data_;
  load::Pages arriving_;
  load::Pages leaving_;
};

}  // namespace pciemon::mpi
