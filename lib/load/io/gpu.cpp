#include "load/io/gpu.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "host/error.h"
#include "load/io/opencl.h"

namespace pciemon::load {
namespace {

constexpr std::size_t kSmallestTransfer = 4096;
constexpr std::size_t kChainSteps = 4096;
// A driver copies pageable memory into a buffer of its own. That copy is several times slower when both start at the
// same offset in a page, so ours starts half a page in.
constexpr std::size_t kHalfAPage = 2048;

constexpr std::string_view kCopySource = R"(
kernel void work(global T* restrict out, global const T* restrict in) {
  const size_t i = get_global_id(0);
  out[i] = in[i];
})";

float pattern_at(std::size_t i) { return static_cast<float>(1 + i % 1009); }

bool has_pattern(std::span<const float> values) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i] != pattern_at(i)) return false;
  }
  return true;
}

std::string float_type(std::size_t lanes) { return lanes == 1 ? "float" : fmt::format("float{}", lanes); }

// Chain c starts at c and gains in[0], which is 1, in each step. The compiler cannot know that.
std::string chain_source(bool multiply_add, std::size_t chains, std::size_t lanes) {
  std::string start;
  std::string step;
  std::string sum = "0";
  for (std::size_t c = 0; c < chains; ++c) {
    start += fmt::format("T x{0} = (T)({0}.0f);", c);
    step += fmt::format(fmt::runtime(multiply_add ? "x{0} = x{0} * one + one;" : "x{0} += one;"), c);
    sum += fmt::format(" + x{}", c);
  }
  return fmt::format(
      "typedef {} T; kernel void work(global T* out, global const float* in) {{ const T one = (T)(in[0]); {}"
      "_Pragma(\"unroll 16\") for (int i = 0; i < {}; ++i) {{ {} }} out[get_global_id(0)] = {}; }}",
      float_type(lanes), start, kChainSteps, step, sum);
}

class GpuBench {
 public:
  GpuBench(const Run& run, const OpenCl& device, std::size_t bytes, Duration row_time)
      : run_(run),
        device_(device),
        bytes_(bytes),
        row_time_(row_time),
        pageable_(bytes, kHalfAPage),
        pinned_(device.allocate_pinned(bytes)),
        in_(device.allocate(bytes)),
        out_(device.allocate(bytes)) {}

  // Each direction checks the other: what comes down must be what went up.
  void transfer(std::size_t bytes, bool pinned, Transfers which = Transfers::kBoth) {
    const std::span host(pinned ? static_cast<float*>(pinned_.get()) : pageable_.as<float>(), bytes / sizeof(float));
    const std::string kind = fmt::format("{}/bytes:{}", pinned ? "pinned" : "pageable", bytes);
    const auto move = [&](const std::string& direction, bool is_measured, const std::function<void()>& action) {
      if (!is_measured) return action();
      measure(direction + kind, {static_cast<double>(bytes), 0}, action);
      rows.back().details["bytes"] = (rows.back().details["passes"] + 1) * static_cast<double>(bytes);
    };
    for (std::size_t i = 0; i < host.size(); ++i) host[i] = pattern_at(i);
    move("upload/", which != Transfers::kDownload, [&] { device_.write(in_, host.data(), bytes); });
    std::ranges::fill(host, 0);
    move("download/", which != Transfers::kUpload, [&] { device_.read(in_, host.data(), bytes); });
    verify(has_pattern(host), rows.back().name);
  }

  // Copies the pattern that the largest transfer left on the device.
  void copy(std::size_t lanes) {
    const std::span host(pageable_.as<float>(), bytes_ / sizeof(float));
    std::ranges::fill(host, 0);
    device_.write(out_, host.data(), bytes_);
    const auto kernel = device_.compile(fmt::format("typedef {} T;{}", float_type(lanes), kCopySource), out_, in_);
    measure("copy/" + float_type(lanes), {2 * static_cast<double>(bytes_), 0},
            [&] { device_.launch(kernel, host.size() / lanes); });
    device_.read(out_, host.data(), bytes_);
    verify(has_pattern(host), rows.back().name);
  }

  void compute(bool multiply_add, std::size_t chains) {
    const std::size_t lanes = device_.float_lanes();
    const std::span host(pageable_.as<float>(), std::min(bytes_ / sizeof(float), 65536 * device_.compute_units()));
    const auto kernel = device_.compile(chain_source(multiply_add, chains, lanes), out_, in_);
    const Work work{0, static_cast<double>(host.size() * chains * kChainSteps * (multiply_add ? 2 : 1))};
    measure(fmt::format("{}/chains:{}", multiply_add ? "multiply_add" : "add", chains), work,
            [&] { device_.launch(kernel, host.size() / lanes); });
    device_.read(out_, host.data(), host.size_bytes());
    const std::size_t expected = chains * kChainSteps + chains * (chains - 1) / 2;
    verify(std::ranges::count(host, static_cast<float>(expected)) == std::ssize(host), rows.back().name);
  }

  std::vector<Row> rows;
  bool interrupted = false;

 private:
  void measure(const std::string& name, Work work, const std::function<void()>& action) {
    action();  // the first time faults pages in, or compiles
    const Timing timing = repeat(run_, name, row_time_, work, [&] {
      const TimePoint start = SteadyClock().now();
      action();
      return SteadyClock().now() - start;
    });
    rows.push_back(make_row(name, timing, work, 1));
    interrupted = interrupted || timing.interrupted;
  }

  const Run& run_;
  const OpenCl& device_;
  std::size_t bytes_;
  Duration row_time_;
  Pages pageable_;
  std::shared_ptr<void> pinned_;
  OpenCl::Buffer in_;
  OpenCl::Buffer out_;
};

Offload summarize(const std::vector<Row>& rows, std::size_t largest) {
  const auto best = [&](const std::string& prefix, double Row::*rate) {
    double most = 0;
    for (const Row& row : rows) most = std::max(most, row.name.starts_with(prefix) ? row.*rate : 0);
    return most;
  };
  const auto pinned_rate = [&](std::string_view direction, std::size_t bytes) {
    return std::ranges::find(rows, fmt::format("{}/pinned/bytes:{}", direction, bytes), &Row::name)->bytes_per_second;
  };
  return {{best("copy/", &Row::bytes_per_second), best("multiply_add/", &Row::flops_per_second)},
          2 / (1 / pinned_rate("upload", largest) + 1 / pinned_rate("download", largest)),
          kSmallestTransfer / pinned_rate("upload", kSmallestTransfer)};
}

}  // namespace

GpuResults run_gpu(const Run& run, const GpuOptions& options) {
  const OpenCl device(options.device);
  const auto most = static_cast<double>(device.largest_buffer());
  const double wanted = run.size.value_or(std::min(0x1p28, most));
  if (wanted > most)
    throw Error(fmt::format("cannot allocate {:.0f} MB: {} allows {:.0f} MB; choose a smaller --size", wanted / 1e6,
                            device.name(), most / 1e6));
  run.require_memory(4 * wanted);  // the device's two buffers may be host memory too
  const std::size_t largest =
      std::max<std::size_t>(static_cast<std::size_t>(wanted) / kSmallestTransfer, 1) * kSmallestTransfer;
  const bool everything = !options.only && !run.rate;
  const Transfers which = options.only.value_or(Transfers::kBoth);

  std::vector<std::function<void(GpuBench&)>> steps;
  for (std::size_t bytes = kSmallestTransfer; everything && bytes < 16 * largest; bytes *= 16) {
    for (const bool pinned : {false, true})
      steps.emplace_back([=](GpuBench& bench) { bench.transfer(std::min(bytes, largest), pinned); });
  }
  if (!everything) steps.emplace_back([=](GpuBench& bench) { bench.transfer(largest, true, which); });
  const auto second_rows = which == Transfers::kBoth ? std::ssize(steps) : 0;
  for (std::size_t lanes = 1; everything && lanes <= 16; lanes *= 2)
    steps.emplace_back([=](GpuBench& bench) { bench.copy(lanes); });
  for (unsigned kind = 0; everything && kind < 4; ++kind)
    steps.emplace_back([=](GpuBench& bench) { bench.compute(kind >= 2, kind % 2 == 0 ? 1 : 4); });

  GpuBench bench(run, device, largest, run.duration / (std::ssize(steps) + second_rows));
  for (const auto& step : steps) {
    if (!bench.interrupted) step(bench);
  }
  return {device.name(), device.is_gpu(), bench.rows,
          everything && !bench.interrupted ? std::optional(summarize(bench.rows, largest)) : std::nullopt};
}

}  // namespace pciemon::load
