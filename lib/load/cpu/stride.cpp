#include "load/cpu/stride.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>

#include "load/cpu/stream.h"

namespace pciemon::load {
namespace {

constexpr std::size_t kLineWords = 8;
constexpr std::size_t kLongestStride = 512;  // words: one page
constexpr std::size_t kStrideBlock = 4 * kLongestStride;

// Four sums, so that the additions are not what limits it.
std::uint64_t sum_words(const std::uint64_t* words, Range range, std::size_t stride) {
  std::uint64_t a = 0;
  std::uint64_t b = 0;
  std::uint64_t c = 0;
  std::uint64_t d = 0;
  for (std::size_t i = range.begin; i < range.end; i += 4 * stride) {
    a += words[i];
    b += words[i + stride];
    c += words[i + 2 * stride];
    d += words[i + 3 * stride];
  }
  return a + b + c + d;
}

}  // namespace

std::vector<Row> run_stride(const Run& run) {
  run.require_memory(array_bytes(run));
  Team team(run.cpus);
  const auto blocks = std::max(team.size(), static_cast<std::size_t>(std::ceil(array_bytes(run) / (8 * kStrideBlock))));
  const std::size_t count = blocks * kStrideBlock;
  const Pages pages(8 * count);
  auto* words = pages.as<std::uint64_t>();
  team.run([&](std::size_t thread) {
    for (auto [i, end] = team.share(blocks, thread, kStrideBlock); i < end; ++i) words[i] = i;
  });

  std::vector<Row> rows;
  constexpr int kStrides = 10;
  for (std::size_t stride = 1; stride <= kLongestStride; stride *= 2) {
    // A stride above a line reads the other lines in further sweeps. Reading the same few would measure the cache.
    const std::size_t sweeps = std::max<std::size_t>(1, stride / kLineWords);
    const std::size_t spacing = std::min(stride, kLineWords);
    const std::size_t used = count / spacing;
    const Work work{8 * static_cast<double>(used), 0};
    const std::string name = fmt::format("stride/bytes:{}", 8 * stride);
    const Timing timing = repeat(run, name, run.duration / kStrides, work, [&] {
      std::atomic<std::uint64_t> sum = 0;
      const Duration time = team.run([&](std::size_t thread) {
        for (std::size_t sweep = 0; sweep < sweeps; ++sweep)
          sum += sum_words(words + sweep * kLineWords, team.share(blocks, thread, kStrideBlock), stride);
      });
      verify(sum == spacing * (used / 2 * (used - 1)), name);
      return time;
    });
    Row& row = rows.emplace_back(make_row(name, timing, work, team.size()));
    row.details["fetched_bytes_per_second"] = row.bytes_per_second * static_cast<double>(spacing);
    if (timing.interrupted) break;
  }
  return rows;
}

}  // namespace pciemon::load
