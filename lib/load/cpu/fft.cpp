#include "load/cpu/fft.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <numeric>

#include "load/cpu/fft_simd.h"

namespace pciemon::load {
namespace {

std::size_t padded(const ShortFft& side) { return fft_groups(side.length) * kFftGroup; }

// An inverse alone would also pass a transform that does nothing, so one frequency is summed directly.
bool frequency_is_right(Team& team, std::span<const Complex> spectrum) {
  const Roots roots(spectrum.size());
  const std::size_t frequency = 7 % spectrum.size();
  std::vector<Complex> sums(team.size());
  team.run([&](std::size_t thread) {
    Complex sum;
    for (auto [i, end] = team.share(spectrum.size(), thread); i < end; ++i) sum += fft_noise(i) * roots(i * frequency);
    sums[thread] = sum;
  });
  return std::abs(std::reduce(sums.begin(), sums.end()) - spectrum[frequency]) < 1e-9 * std::sqrt(spectrum.size());
}

double distance_from_noise(Team& team, std::span<const Complex> data) {
  std::vector<double> squares(team.size());
  team.run([&](std::size_t thread) {
    double sum = 0;
    for (auto [i, end] = team.share(data.size(), thread); i < end; ++i) sum += std::norm(data[i] - fft_noise(i));
    squares[thread] = sum;
  });
  return std::sqrt(std::reduce(squares.begin(), squares.end()) / static_cast<double>(data.size()));
}

// Each thread starts on its own share, which lies in its own memory, and then helps those that are slower.
class SharedGroups {
 public:
  SharedGroups(const Team& team, std::size_t groups) : team_(team), groups_(groups), taken_(team.size()) {}

  std::optional<std::size_t> take(std::size_t thread) {
    for (std::size_t owner = thread; owner < thread + team_.size(); ++owner) {
      const Range share = team_.share(groups_, owner % team_.size());
      if (const std::size_t group = share.begin + taken_[owner % team_.size()]++; group < share.end) return group;
    }
    return std::nullopt;
  }

 private:
  const Team& team_;
  std::size_t groups_;
  std::vector<std::atomic<std::size_t>> taken_;
};

}  // namespace

Complex fft_noise(std::size_t index) {
  std::uint64_t bits = (index + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 31U) * 0xbf58476d1ce4e5b9;
  return {static_cast<double>(bits >> 40U) * 0x1p-24 - 0.5,
          static_cast<double>(bits >> 16U & 0xffffffU) * 0x1p-24 - 0.5};
}

Fft::Fft(Team& team, std::size_t length, PassWatch* watch)
    : team_(team),
      watch_(watch),
      plan_(length),
      tile_doubles_(2 * kFftGroup * (std::max(plan_.first.length, plan_.second.length) + 1)),
      data_(sizeof(Complex) * length),
      transposed_(sizeof(Complex) * padded(plan_.first) * padded(plan_.second)),
      tiles_(sizeof(double) * tile_doubles_ * team.size()) {
  team.run([&](std::size_t thread) {
    const Range own = team.share(fft_groups(plan_.first.length), thread, 2 * kFftGroup * padded(plan_.second));
    std::fill(transposed_.as<double>() + own.begin, transposed_.as<double>() + own.end, 0);
  });
}

Duration Fft::transform(bool inverse) {
  SharedGroups columns(team_, fft_groups(plan_.second.length));
  SharedGroups rows(team_, fft_groups(plan_.first.length));
  return team_.run([&](std::size_t thread) {
    const Range own_rows = team_.share(fft_groups(plan_.first.length), thread);
    const auto goes_on = [&] { return watch_ == nullptr || !watch_->is_over(thread); };
    const FftPass pass{
        &plan_,  data_.as<Complex>(),       transposed_.as<double>(), tiles_.as<double>() + thread * tile_doubles_,
        inverse, own_rows.begin * kFftGroup};
    for (auto group = columns.take(thread); group && goes_on(); group = columns.take(thread))
      fft_first_pass(pass, *group);
    team_.wait_for_all();
    for (auto group = rows.take(thread); group && goes_on(); group = rows.take(thread)) fft_second_pass(pass, *group);
  });
}

std::vector<Row> run_fft(const Run& run) {
  // By default the data is several times the caches, as in HPC Challenge.
  const double points = run.size.value_or(static_cast<double>(std::bit_ceil(last_cache_bytes(run.cpus) / 4)));
  run.require_memory(32 * points + 1024 * std::sqrt(points) * static_cast<double>(run.cpus.size() + 1));
  Team team(run.cpus);
  // Half a transform cannot be checked, so only Ctrl-C ends one.
  PassWatch watch(run, "fft");
  Fft fft(team, static_cast<std::size_t>(points), &watch);
  team.run([&](std::size_t thread) {
    for (auto [i, end] = team.share(fft.data().size(), thread); i < end; ++i) fft.data()[i] = fft_noise(i);
  });
  const Duration first_time = fft.forward();
  if (watch.has_ended_a_pass()) return {};
  verify(frequency_is_right(team, fft.data()), "fft");

  // Each transform reads and writes the data twice.
  const Work work{4 * sizeof(Complex) * points, 5 * points * std::log2(points)};
  const auto row_of = [&](const Timing& timing) {
    Row row = make_row("fft", timing, work, team.size());
    row.details["points"] = points;
    return row;
  };
  if (first_time > std::max<Duration>(run.duration, std::chrono::seconds(1)) && !run.rate)
    return {row_of({.mean = 1 / to_seconds(first_time), .passes = 1})};

  bool is_spectrum = true;
  Duration last_whole_time = first_time;
  const Timing timing = repeat(run, "fft", run.duration, work, [&] {
    is_spectrum = !is_spectrum;
    const Duration time = is_spectrum ? fft.forward() : fft.inverse();
    return watch.has_ended_a_pass() ? last_whole_time : last_whole_time = time;
  });
  if (is_spectrum) fft.inverse();
  Row row = row_of(timing);
  if (watch.has_ended_a_pass()) return {row};
  row.details["rms_error"] = distance_from_noise(team, fft.data());
  verify(row.details["rms_error"] < 1e-14 * static_cast<double>(timing.passes + 2), "fft");
  return {row};
}

}  // namespace pciemon::load
