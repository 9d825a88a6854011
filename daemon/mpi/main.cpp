#include <fmt/format.h>
#include <mpi.h>

#include <algorithm>
#include <cmath>

#include "distributed_fft.h"
#include "host/flags.h"
#include "host/system.h"
#include "load/circumstances.h"
#include "load/cpu/instruction_set.h"
#include "load/kernels.h"

namespace pciemon::mpi {
namespace {

using load::Complex;

struct Options {
  std::optional<double> points;
  Duration duration = load::kDefaultDuration;
  bool alltoall = false;
};

// This process's place among all ranks, and among those on its host.
struct World {
  // Every rank must construct it.
  World() {
    MPI_Comm host = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Comm_rank(host, &rank_on_host);
    MPI_Comm_size(host, &ranks_on_host);
    MPI_Comm_free(&host);
  }

  int rank = 0;
  int ranks = 0;
  int rank_on_host = 0;
  int ranks_on_host = 0;
};

double over_all_ranks(double value, MPI_Op operation) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, operation, MPI_COMM_WORLD);
  return value;
}

// Compares one frequency on each of up to eight ranks with its direct sum over the input.
bool frequencies_are_right(const World& world, std::span<const Complex> own, std::size_t length) {
  const load::Roots roots(length);
  const std::size_t first = static_cast<std::size_t>(world.rank) * own.size();
  double worst = 0;
  for (std::size_t check = 0; check < std::min<std::size_t>(length / own.size(), 8); ++check) {
    const std::size_t frequency = check * own.size() + (7 + check) % own.size();
    Complex sum;
    for (std::size_t i = 0, power = static_cast<std::size_t>(__uint128_t{first} * frequency % length); i < own.size();
         ++i) {
      sum += load::fft_noise(first + i) * roots(power);
      power = (power + frequency) % length;
    }
    sum = {over_all_ranks(sum.real(), MPI_SUM), over_all_ranks(sum.imag(), MPI_SUM)};
    if (frequency / own.size() == static_cast<std::size_t>(world.rank)) worst += std::abs(sum - own[frequency - first]);
  }
  return over_all_ranks(worst, MPI_SUM) < 1e-9 * std::sqrt(length);
}

// Times the distributed FFT, and checks its result. Every rank must call it. Throws Error.
load::Row measure_fft(const Options& options, const World& world) {
  const DiskTree sysfs("/sys");
  const DiskTree procfs("/proc");
  const auto ranks = static_cast<double>(world.ranks);
  const double points = options.points.value_or(ranks * ranks * std::exp2(std::ceil(22 - std::log2(ranks))));
  // Ranks that the launcher has not bound must not all take the first CPU.
  const auto cpus = load::choose_cpus(sysfs, std::nullopt);
  const load::Run run{
      sysfs, procfs, {cpus[static_cast<std::size_t>(world.rank_on_host) % cpus.size()]}, options.duration};
  run.require_memory((options.alltoall ? 5 : 3) * 16 * points / ranks * world.ranks_on_host);
  const auto length = static_cast<std::size_t>(points);
  load::Team team(run.cpus);
  DistributedFft fft(team, length, world.rank, world.ranks, options.alltoall);
  const auto own = fft.data();
  const std::size_t first = static_cast<std::size_t>(world.rank) * own.size();
  for (std::size_t i = 0; i < own.size(); ++i) own[i] = load::fft_noise(first + i);
  fft.forward();
  load::verify(frequencies_are_right(world, own, length), "fft");

  // Transforming the conjugate of a spectrum gives the conjugate of the input, so an odd number of passes ends at
  // the input again, which can be checked.
  const auto conjugate = [&](double scale) {
    std::ranges::transform(own, own.begin(), [=](Complex value) { return std::conj(value) * scale; });
  };
  load::Timing timing;
  double seconds = 0;
  while (timing.passes % 2 == 0 || seconds < to_seconds(run.duration)) {
    conjugate(timing.passes++ % 2 == 0 ? 1 / points : 1);
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    fft.forward();
    seconds += over_all_ranks(MPI_Wtime() - start, MPI_MAX);
  }
  double squares = 0;
  for (std::size_t i = 0; i < own.size(); ++i) squares += std::norm(std::conj(own[i]) - load::fft_noise(first + i));
  load::verify(std::sqrt(over_all_ranks(squares, MPI_SUM) / points) < 1e-14 * static_cast<double>(timing.passes + 2),
               "fft");

  // Only bytes that travel between ranks count. Each of three transpositions moves all but a rank's own block.
  timing.mean = static_cast<double>(timing.passes) / seconds;
  load::Row row = make_row("fft", timing, {3 * 16 * points * (ranks - 1) / ranks, 5 * points * std::log2(points)},
                           static_cast<std::size_t>(world.ranks));
  row.details["points"] = points;
  return row;
}

int run(int argc, char** argv) {
  const World world;
  Options options;
  bool json = false;
  CLI::App app("Runs a fast Fourier transform across MPI ranks, as a load for network cards", "pciemon-mpi-fft");
  add_parsed_flag(app, "--size", options.points, load::kCountForm.parse, load::kCountForm.description,
                  "Points to transform: a multiple of the square of the number of ranks, with no prime "
                  "factor above 5 [about 2^22 for each rank]")
      ->type_name(load::kCountForm.type_name);
  add_duration_flag(app, "--duration", options.duration,
                    fmt::format("How long to keep transforming [{}]", format_duration(options.duration)));
  app.add_flag("--alltoall", options.alltoall, "Exchange data with MPI_Alltoall, to compare it with pairwise exchange");
  app.add_flag("--json", json, "Print the results as JSON");
  app.footer("Example:\n    mpirun -n 8 pciemon-mpi-fft --size 2^28");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (world.rank == 0) app.exit(error);
    return error.get_exit_code() == 0 ? 0 : 2;
  }
  const DiskTree procfs("/proc");
  load::Report report{.kernel = "fft",
                      .instruction_set = load::instruction_set_in_use(),
                      .host = read_host_name(procfs),
                      .cpu = load::read_cpu_name(procfs),
                      .time = utc_time_now()};
  report.rows = {measure_fft(options, world)};
  if (world.rank == 0) fmt::print("{}", json ? report_as_json(report) : report_as_text(report));
  return 0;
}

}  // namespace
}  // namespace pciemon::mpi

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  try {
    const int status = pciemon::mpi::run(argc, argv);
    MPI_Finalize();
    return status;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "pciemon-mpi-fft: %s\n", error.what());
    return MPI_Abort(MPI_COMM_WORLD, 1);  // the other ranks may be waiting for this one
  }
}
