#include <fmt/format.h>
#include <mpi.h>

#include "host/flags.h"
#include "load/cpu/instruction_set.h"
#include "measure.h"

namespace pciemon::mpi {
namespace {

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
  const load::Report report{
      .kernel = "fft", .instruction_set = load::instruction_set_in_use(), .rows = {measure_fft(options, world)}};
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
