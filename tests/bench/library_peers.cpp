// FFTW with a measured plan, or OpenBLAS, on huge pages like ours. For each line of standard input it runs for a
// second, and prints its mean FLOPs a second.
//   library_peers fft|gemm SIZE THREADS

#include <cblas.h>
#include <fftw3.h>

#include <cmath>
#include <iostream>

#include "load/run.h"

namespace pciemon::load {
namespace {

void answer_each_line(double flops, const std::function<void()>& prepare, const std::function<void()>& pass) {
  const SteadyClock clock;
  for (std::string line; std::getline(std::cin, line);) {
    prepare();
    int passes = 0;
    const TimePoint start = clock.now();
    for (; clock.now() - start < std::chrono::seconds(1); ++passes) pass();
    std::cout << flops * passes / to_seconds(clock.now() - start) << std::endl;
  }
}

void run_peer(std::string_view kind, int size, int threads) {
  const auto n = static_cast<std::size_t>(size);
  const std::size_t doubles = kind == "fft" ? 2 * n : n * n;
  const Pages in(8 * doubles);
  const Pages other(8 * doubles);
  const Pages out(8 * doubles);
  const auto fill = [&] {
    for (std::size_t i = 0; i < doubles; ++i) in.as<double>()[i] = other.as<double>()[i] = static_cast<double>(i % 13);
  };
  if (kind == "fft") {
    fftw_init_threads();
    fftw_plan_with_nthreads(threads);
    fftw_plan plan = fftw_plan_dft_1d(size, in.as<fftw_complex>(), out.as<fftw_complex>(), FFTW_FORWARD, FFTW_MEASURE);
    answer_each_line(5.0 * size * std::log2(size), fill, [&] { fftw_execute(plan); });
    return;
  }
  openblas_set_num_threads(threads);
  std::cerr << "OpenBLAS kernel: " << openblas_get_corename() << '\n';
  answer_each_line(2 * std::pow(size, 3), fill, [&] {
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, size, size, size, 1, in.as<double>(), size,
                other.as<double>(), size, 0, out.as<double>(), size);
  });
}

}  // namespace
}  // namespace pciemon::load

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument("three arguments are needed");
  pciemon::load::run_peer(argv[1], std::stoi(argv[2]), std::stoi(argv[3]));
} catch (const std::exception& error) {
  std::cerr << "library_peers fft|gemm SIZE THREADS: " << error.what() << '\n';
  return 1;
}
