#include "devices/nvml_child.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "devices/nvml_api.h"
#include "devices/wrapping_count.h"
#include "host/descriptor.h"
#include "host/error.h"
#include "host/text.h"

namespace pciemon::devices {
namespace {

// NVIDIA asks for more than 100 ms between two samples.
constexpr Duration kBetweenGpmSamples = std::chrono::milliseconds(101);
constexpr double kMebibyte = 0x1p20;

// An older driver lacks some functions, which then fail like a refused call.
template <typename... Arguments>
bool call(const char* function, Arguments... arguments) {
  static void* const library = ::dlopen("libnvidia-ml.so.1", RTLD_NOW);
  if (library == nullptr) throw Error("libnvidia-ml.so.1, which comes with NVIDIA's driver, cannot be loaded");
  const auto pointer = reinterpret_cast<nvml::Result (*)(Arguments...)>(::dlsym(library, function));
  return pointer != nullptr && pointer(arguments...) == nvml::kSuccess;
}

TimePoint now() { return SteadyClock().now(); }

// From Hopper on, the GPU's performance monitoring (GPM) gives the mean rate between two samples, without gaps.
class Gpu {
 public:
  Gpu(pci::Address address, nvml::Device device, double line_rate)
      : device_(device), line_rate_(line_rate), totals_{address}, fields_(line_rate) {
    nvml::GpmSupport support;
    uses_gpm_ = call("nvmlGpmQueryDeviceSupport", device_, &support) && support.is_supported != 0 &&
                call("nvmlGpmSampleAlloc", &earlier_) && call("nvmlGpmSampleAlloc", &later_) &&
                call("nvmlGpmSampleGet", device_, earlier_);
    totals_.read_at = now();
  }

  // Containers and MIG may refuse GPM although the GPU has it.
  void choose_interface() {
    uses_gpm_ = uses_gpm_ && sample_gpm();
    has_fields_ = !uses_gpm_ && read_fields();
  }

  [[nodiscard]] std::optional<Duration> time_between_readings() const {
    return has_fields_ ? std::optional(fields_.time_between_readings()) : std::nullopt;
  }

  [[nodiscard]] bool can_report() const { return !uses_gpm_ || now() >= totals_.read_at + kBetweenGpmSamples; }

  void keep_up() {
    if (has_fields_) read_fields();
  }

  std::string report() {
    if (!(uses_gpm_ ? sample_gpm() : has_fields_ && read_fields())) return {};
    unsigned replays = 0;
    totals_.replays = call("nvmlDeviceGetPcieReplayCounter", device_, &replays) ? std::optional(replays) : std::nullopt;
    return line_of(totals_);
  }

 private:
  bool sample_gpm() {
    std::this_thread::sleep_until(totals_.read_at + kBetweenGpmSamples);
    if (!call("nvmlGpmSampleGet", device_, later_)) return false;
    const TimePoint sampled_at = now();
    nvml::GpmQuery query{.count = 2, .earlier = earlier_, .later = later_};
    query.metrics[kToDevice].id = nvml::kMetricOfMebibytesReceived;
    query.metrics[kFromDevice].id = nvml::kMetricOfMebibytesSent;
    const auto is_believable = [&](Direction direction) {
      const nvml::GpmMetric& metric = query.metrics.at(direction);
      return metric.result == nvml::kSuccess && metric.value >= 0 && metric.value * kMebibyte <= 1.1 * line_rate_;
    };
    const bool has_rates = call("nvmlGpmMetricsGet", &query) && std::ranges::all_of(kDirections, is_believable);
    std::swap(earlier_, later_);
    const Duration time = sampled_at - std::exchange(totals_.read_at, sampled_at);
    if (!has_rates) totals_.left_out += time;
    for (const Direction direction : kDirections)
      totals_.bytes.at(direction) += has_rates ? query.metrics.at(direction).value * kMebibyte * to_seconds(time) : 0;
    return has_rates;
  }

  bool read_fields() {
    PerDirection<nvml::FieldValue> values{{{nvml::kFieldOfBytesReceived}, {nvml::kFieldOfBytesSent}}};
    const auto is_a_count = [](const nvml::FieldValue& value) {
      return value.result == nvml::kSuccess && value.value_type != nvml::kValueIsADouble;
    };
    const TimePoint asked_at = now();
    if (!call("nvmlDeviceGetFieldValues", device_, 2, values.data()) || !std::ranges::all_of(values, is_a_count))
      return false;
    fields_.add(
        {{static_cast<std::uint32_t>(values[0].value), static_cast<std::uint32_t>(values[1].value)}, asked_at, now()},
        totals_);
    return true;
  }

  nvml::Device device_;
  double line_rate_;
  DeviceTraffic totals_;
  bool uses_gpm_ = false;
  nvml::Sample earlier_ = nullptr;
  nvml::Sample later_ = nullptr;
  bool has_fields_ = false;
  WrappingCount fields_;
};

}  // namespace

void serve_gpu_counts(const GpuRates& rates) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::prctl(PR_SET_NAME, "pciemon");  // and not "exe": by this name it is known to hold no GPU
  if (!call("nvmlInit_v2")) throw Error("NVML does not start; this process may lack access to /dev/nvidia*");
  std::vector<Gpu> gpus;
  for (const auto& [address, line_rate] : rates) {
    nvml::Device device = nullptr;
    if (call("nvmlDeviceGetHandleByPciBusId_v2", to_string(address).c_str(), &device))
      gpus.emplace_back(address, device, line_rate);
  }
  Duration period = std::chrono::hours(1);
  for (Gpu& gpu : gpus) {
    gpu.choose_interface();
    period = std::min(period, gpu.time_between_readings().value_or(period));
  }
  for (pollfd request{STDIN_FILENO, POLLIN, 0};;) {
    if (::poll(&request, 1, static_cast<int>(period / std::chrono::milliseconds(1))) <= 0) {
      for (Gpu& gpu : gpus) gpu.keep_up();
      continue;
    }
    if (char asked = 0; ::read(STDIN_FILENO, &asked, 1) != 1) return;
    // The wait for GPM is longer than a wrap of the other GPUs' counts.
    while (!std::ranges::all_of(gpus, &Gpu::can_report)) {
      std::this_thread::sleep_for(std::min<Duration>(period, kBetweenGpmSamples / 10));
      for (Gpu& gpu : gpus) gpu.keep_up();
    }
    std::string answer;
    for (Gpu& gpu : gpus) answer += gpu.report();
    if (!write_all(STDOUT_FILENO, answer + "\n")) return;
  }
}

std::string line_of(const DeviceTraffic& totals) {
  return fmt::format("{} {:.0f} {:.0f} {} {} {}\n", to_string(totals.address), totals.bytes[kToDevice],
                     totals.bytes[kFromDevice], totals.read_at.time_since_epoch().count(), totals.left_out.count(),
                     totals.replays ? std::to_string(*totals.replays) : "-");
}

std::optional<DeviceTraffic> parse_gpu_line(std::string_view line) {
  const auto words = split(line, ' ');
  const auto address = words.size() == 6 ? pci::parse_address(words[0]) : std::nullopt;
  if (!address) return std::nullopt;
  const auto number = [&](std::size_t word) { return parse_integer<std::int64_t>(words[word]).value_or(0); };
  return DeviceTraffic{.address = *address,
                       .bytes = {static_cast<double>(number(1)), static_cast<double>(number(2))},
                       .read_at = TimePoint(Duration(number(3))),
                       .left_out = Duration(number(4)),
                       .replays = parse_integer<std::uint64_t>(words[5])};
}

}  // namespace pciemon::devices
