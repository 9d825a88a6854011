#include "distributed_fft.h"

#include <fmt/format.h>

#include <array>
#include <climits>

#include "host/error.h"
#include "load/cpu/fft_simd.h"

namespace pciemon::mpi {
namespace {

using load::Complex;

constexpr std::size_t kPiecePoints = 8192;
constexpr std::size_t kSlots = 2;

std::size_t block_of(std::size_t length, std::size_t ranks) {
  if (!load::is_fft_length(length) || length % (ranks * ranks) != 0 || length / ranks / ranks > INT_MAX) {
    throw Error(fmt::format(
        "cannot transform {} points on {} ranks: the length must be 2^a 3^b 5^c, and {} times a number below 2^31",
        length, ranks, ranks * ranks));
  }
  return length / ranks / ranks;
}

void wait_for(std::vector<MPI_Request>& requests) {
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
  requests.clear();
}

}  // namespace

DistributedFft::DistributedFft(load::Team& team, std::size_t length, int rank, int ranks, bool use_alltoall)
    : rank_(static_cast<std::size_t>(rank)),
      ranks_(static_cast<std::size_t>(ranks)),
      block_(block_of(length, ranks_)),
      use_alltoall_(use_alltoall),
      piece_(use_alltoall ? block_ : std::min(block_, kPiecePoints)),
      pieces_((block_ + piece_ - 1) / piece_),
      across_(ranks_),
      roots_(length),
      local_(team, ranks_ * block_),
      data_(sizeof(Complex) * ranks_ * block_),
      arriving_(sizeof(Complex) * kSlots * ranks_ * piece_),
      leaving_(sizeof(Complex) * kSlots * ranks_ * piece_) {}

DistributedFft::Places DistributedFft::places(Complex* start, std::size_t stride) const {
  Places found(ranks_);
  for (std::size_t rank = 0; rank < ranks_; ++rank) found[rank] = start + rank * stride;
  return found;
}

DistributedFft::Places DistributedFft::staging(const load::Pages& pages, std::size_t piece) const {
  return places(pages.as<Complex>() + piece % kSlots * ranks_ * piece_, piece_);
}

// In step s, a rank is paired with s minus its own number. Each then has exactly one partner in every step, whatever
// the number of ranks, and none waits for a third. Its own block is not copied: `to` is pointed at it.
void DistributedFft::exchange(const Places& from, Places& to, std::size_t count, int tag, Requests& requests) const {
  const auto points = static_cast<int>(count);
  if (use_alltoall_) {
    MPI_Alltoall(from[0], points, MPI_C_DOUBLE_COMPLEX, to[0], points, MPI_C_DOUBLE_COMPLEX, MPI_COMM_WORLD);
    return;
  }
  to[rank_] = from[rank_];
  for (std::size_t step = 0; step < ranks_; ++step) {
    const std::size_t partner = (step + ranks_ - rank_) % ranks_;
    if (partner == rank_) continue;
    MPI_Irecv(to[partner], points, MPI_C_DOUBLE_COMPLEX, static_cast<int>(partner), tag, MPI_COMM_WORLD,
              &requests.emplace_back());
    MPI_Isend(from[partner], points, MPI_C_DOUBLE_COMPLEX, static_cast<int>(partner), tag, MPI_COMM_WORLD,
              &requests.emplace_back());
  }
}

void DistributedFft::transform_across_ranks() {
  std::array<Requests, kSlots> fetching;
  std::array<Requests, kSlots> delivering;
  std::array<Places, kSlots> fetched;
  for (std::size_t next = 0; next <= pieces_; ++next) {
    if (next < pieces_) {
      fetched.at(next % kSlots) = staging(arriving_, next);
      exchange(places(data().data() + next * piece_, block_), fetched.at(next % kSlots), points_in(next), 1,
               fetching.at(next % kSlots));
    }
    if (next == 0) continue;
    const std::size_t piece = next - 1;
    const std::size_t slot = piece % kSlots;
    wait_for(fetching.at(slot));
    wait_for(delivering.at(slot));
    Places results = staging(leaving_, piece);
    Places homes = places(local_.data().data() + piece * piece_, block_);
    if (!use_alltoall_) results[rank_] = homes[rank_];
    load::fft_across({&across_, &roots_, fetched.at(slot).data(), results.data(), rank_ * block_ + piece * piece_,
                      points_in(piece)});
    exchange(results, homes, points_in(piece), 2, delivering.at(slot));
  }
  for (Requests& requests : delivering) wait_for(requests);
}

// Rank r has computed the frequencies r, r + P, r + 2P and so on.
void DistributedFft::send_to_owners() {
  std::array<Requests, kSlots> fetching;
  std::array<Places, kSlots> fetched;
  for (std::size_t next = 0; next <= pieces_; ++next) {
    if (next < pieces_) {
      fetched.at(next % kSlots) = staging(arriving_, next);
      exchange(places(local_.data().data() + next * piece_, block_), fetched.at(next % kSlots), points_in(next), 3,
               fetching.at(next % kSlots));
    }
    if (next == 0) continue;
    const std::size_t piece = next - 1;
    wait_for(fetching.at(piece % kSlots));
    Complex* out = data().data() + piece * piece_ * ranks_;
    for (std::size_t i = 0, count = points_in(piece); i < count; ++i) {
      for (const Complex* from : fetched.at(piece % kSlots)) *out++ = from[i];
    }
  }
}

void DistributedFft::forward() {
  transform_across_ranks();
  local_.forward();
  send_to_owners();
}

}  // namespace pciemon::mpi
