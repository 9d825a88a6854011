#include <numbers>
#include <random>

#include "load/cpu/fft.h"
#include "load/cpu/flops.h"
#include "load/cpu/gemm.h"
#include "load/cpu/instruction_set.h"
#include "load/cpu/stream.h"
#include "load/cpu/stride.h"
#include "support/rig.h"

namespace pciemon::test {
namespace {

using load::Complex;
using testing::ElementsAre;

std::vector<std::string> names_of(const std::vector<load::Row>& rows) {
  std::vector<std::string> names;
  for (const auto& row : rows) {
    EXPECT_GT(row.bytes_per_second + row.flops_per_second, 0) << row.name;
    names.push_back(row.name);
  }
  return names;
}

// Every kernel throws unless its own output is right, so a run that returns has been verified.
class Kernels : public testing::TestWithParam<std::string> {
 protected:
  Kernels() {
    load::use_instruction_set(GetParam());
    // Three threads make uneven shares, whatever CPUs this machine has.
    const auto cpus = load::choose_cpus(sysfs, std::nullopt);
    for (std::size_t i = 0; i < 3; ++i) run.cpus.push_back(cpus[i % cpus.size()]);
  }

  DiskTree sysfs{"/sys"};
  DiskTree procfs{"/proc"};
  load::Run run{sysfs, procfs, {}, 1ns};
};

TEST_P(Kernels, TheChosenInstructionSetIsTheOneThatRuns) {
  const std::map<std::string, std::size_t> doubles_in_a_vector{
      {"avx512", 8}, {"avx2", 4}, {"sse4", 2}, {"emu128", 2}, {"scalar", 1}};
  EXPECT_EQ(load::instruction_set_in_use(), GetParam());
  EXPECT_EQ(load::vector_lanes(load::Precision::kDouble), doubles_in_a_vector.at(GetParam()));
}

TEST_P(Kernels, StreamCountsBytesByStreamsRules) {
  for (auto& cpu : run.cpus) cpu.last_cache_bytes = 100'000;
  const auto rows = load::run_stream(run, {});
  EXPECT_THAT(names_of(rows), ElementsAre("copy", "scale", "add", "triad"));
  EXPECT_GE(rows[0].details.at("array_to_cache_ratio"), 4);
  EXPECT_EQ(rows[0].flops_per_second, 0);
  EXPECT_DOUBLE_EQ(rows[1].bytes_per_second / rows[1].flops_per_second, 16);
  EXPECT_DOUBLE_EQ(rows[2].bytes_per_second / rows[2].flops_per_second, 24);
  EXPECT_DOUBLE_EQ(rows[3].bytes_per_second / rows[3].flops_per_second, 12);
  EXPECT_EQ(rows[3].thread_bytes_per_second.size(), 3U);
}

TEST_P(Kernels, StreamSweeps) {
  run.size = 40'000;
  for (auto& cpu : run.cpus) cpu.last_cache_bytes = 10'000;
  run.cpus[2].node = run.cpus[0].node + 1;
  run.cpus[1].node = run.cpus[0].node;
  EXPECT_THAT(names_of(load::run_stream(run, {{}, load::Sweep::kThreads})),
              ElementsAre("triad/threads:1", "triad/threads:2", "triad/threads:3"));
  EXPECT_THAT(names_of(load::run_stream(run, {load::StreamPass::kAdd, load::Sweep::kSize})),
              ElementsAre("add/working_set:36KiB", "add/working_set:72KiB", "add/working_set:144KiB"));
  EXPECT_EQ(load::run_stream(run, {{}, load::Sweep::kNuma}).size(), 4U);
  EXPECT_THAT(names_of(load::run_stream(run, {{}, load::Sweep::kWidth})),
              ElementsAre("copy/floats:1", "copy/floats:2", "copy/floats:4", "copy/floats:8", "copy/floats:16"));
  const auto intense = load::run_stream(run, {{}, load::Sweep::kIntensity}).back();
  EXPECT_EQ(intense.name, "triad/flops:1024");
  EXPECT_NEAR(intense.flops_per_second / intense.bytes_per_second, 42.667, 0.001);
}

TEST_P(Kernels, StrideFetchesAWholeLineForEachWord) {
  run.size = 100'000;
  std::vector<double> waste;
  for (const auto& row : load::run_stride(run))
    waste.push_back(row.details.at("fetched_bytes_per_second") / row.bytes_per_second);
  EXPECT_THAT(waste, ElementsAre(1, 2, 4, 8, 8, 8, 8, 8, 8, 8));
}

TEST_P(Kernels, EveryChainAndLaneDoesItsSteps) {
  for (const auto precision : {load::Precision::kSingle, load::Precision::kDouble}) {
    for (std::size_t lanes = 1; lanes <= load::vector_lanes(precision); lanes *= 2) {
      for (const bool multiply_add : {false, true}) {
        const auto all = static_cast<double>(lanes);
        EXPECT_EQ(load::flops_pass({precision, multiply_add, 1, lanes, 100}), all * 100);
        EXPECT_EQ(load::flops_pass({precision, multiply_add, 4, lanes, 100}), all * 406);
        EXPECT_EQ(load::flops_pass({precision, multiply_add, 12, lanes, 100}), all * 1266);
      }
    }
  }
  run.cpus.resize(1);
  EXPECT_THAT(names_of(load::run_flops(run, {load::Precision::kSingle, true})),
              ElementsAre(testing::StartsWith("multiply_add")));
}

TEST_P(Kernels, GemmIsRightWithAnyCaches) {
  run.size = 259;
  for (const std::size_t kibibytes : {1U, 48U, 4096U}) {
    for (load::Cpu& cpu : run.cpus) cpu.first_cache_bytes = cpu.second_cache_bytes = kibibytes << 10U;
    EXPECT_EQ(load::run_gemm(run).size(), 1U) << "it throws if the product is wrong";
  }
}

TEST_P(Kernels, GemmOfOrdersThatFillNoTile) {
  for (const double order : {1, 7, 193, 259}) {
    run.size = order;
    EXPECT_EQ(load::run_gemm(run).at(0).details.at("order"), order);
  }
}

Complex direct_dft(const std::vector<Complex>& input, std::size_t frequency) {
  Complex sum;
  for (std::size_t i = 0; i < input.size(); ++i) {
    sum += input[i] * std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(i * frequency % input.size()) /
                                          static_cast<double>(input.size()));
  }
  return sum;
}

TEST_P(Kernels, FftAgreesWithADirectDftAndItsInverseRestoresTheInput) {
  std::vector<std::size_t> lengths{2187, 3125, 4096, 18'000, 50'625, 1U << 19U};
  for (std::size_t length = 1; length <= 250; ++length) {
    if (load::is_fft_length(length)) lengths.push_back(length);
  }
  load::Team team(run.cpus);
  std::mt19937 random(5);
  std::uniform_real_distribution<double> noise(-1, 1);
  for (const std::size_t length : lengths) {
    std::vector<Complex> input(length);
    for (Complex& value : input) value = {noise(random), noise(random)};
    load::Fft fft(team, length);
    std::ranges::copy(input, fft.data().begin());
    fft.forward();
    const std::size_t checks = length <= 250 ? length : 2 + 200'000 / length;
    for (std::size_t check = 0; check < checks; ++check) {
      const std::size_t frequency = length <= 250 ? check : random() % length;
      ASSERT_LT(std::abs(fft.data()[frequency] - direct_dft(input, frequency)), 1e-12 * std::sqrt(length))
          << length << " at " << frequency;
    }
    fft.inverse();
    double worst = 0;
    for (std::size_t i = 0; i < length; ++i) worst = std::max(worst, std::norm(fft.data()[i] - input[i]));
    ASSERT_LT(worst, 1e-26) << length;
  }
}

TEST_P(Kernels, FftChecksItselfAndRefusesOtherLengths) {
  run.size = 1024;
  EXPECT_LT(load::run_fft(run).at(0).details.at("rms_error"), 1e-14);
  run.size = 1001;
  EXPECT_THAT(error_of([&] { load::run_fft(run); }), testing::HasSubstr("must be 2^a 3^b 5^c"));
  EXPECT_THAT(load::nearest_fft_lengths(1001), testing::Pair(1000, 1024));
}

INSTANTIATE_TEST_SUITE_P(InstructionSets, Kernels, testing::ValuesIn(load::instruction_sets()),
                         [](const auto& set) { return set.param; });

}  // namespace
}  // namespace pciemon::test
