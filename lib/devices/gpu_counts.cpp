#include "devices/gpu_counts.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>

#include <csignal>
#include <mutex>

#include "host/descriptor.h"
#include "host/error.h"
#include "host/log.h"
#include "host/subprocess.h"
#include "host/text.h"

namespace pciemon::devices {
namespace {

using std::chrono::seconds;

constexpr Duration kStaleAfter = seconds(4);
// Without persistence mode, opening NVML initialises each GPU, which takes seconds.
constexpr Duration kChildHangsAfter = seconds(60);
constexpr Duration kPauseAfterAFailure = seconds(60);

class CountsFromNvml final : public GpuCounts {
 public:
  explicit CountsFromNvml(const Clock& clock) : clock_(clock) {}

  std::set<pci::Address> follow(const GpuRates& gpus) override {
    const std::lock_guard lock(mutex_);
    receive();
    const bool hangs = asked_at_ && clock_.now() - *asked_at_ > kChildHangsAfter;
    if (socket_ && gpus == gpus_ && (hangs || child_->status())) {
      if (!std::exchange(has_failed_, true))
        log::warning(
            fmt::format("the GPUs are not counted, because the process that reads NVML {}; trying again each minute",
                        hangs ? "hangs" : "has ended"));
      next_start_ = clock_.now() + kPauseAfterAFailure;
      stop();
    }
    if (std::exchange(gpus_, gpus) != gpus) stop();
    // One that is stuck in the driver cannot be killed, and must not get company.
    if (!socket_ && child_ && child_->status()) child_.reset();
    if (!child_ && !gpus.empty() && clock_.now() >= next_start_) start();
    std::set<pci::Address> counted;
    for (const auto& entry : counts_) {
      if (gpus.contains(entry.first)) counted.insert(entry.first);
    }
    return counted;
  }

  void ask() override {
    const std::lock_guard lock(mutex_);
    receive();
    if (socket_ && !asked_at_ && ::send(socket_.get(), "?", 1, MSG_NOSIGNAL | MSG_DONTWAIT) == 1)
      asked_at_ = clock_.now();
  }

  void wait(Duration patience) override {
    std::unique_lock lock(mutex_);
    for (receive(); asked_at_ && clock_.now() < *asked_at_ + patience; receive()) {
      pollfd answer{socket_.get(), POLLIN, 0};
      lock.unlock();
      ::poll(&answer, 1, 10);  // another thread may take the answer
      lock.lock();
    }
  }

  std::vector<DeviceTraffic> traffic() override {
    const std::lock_guard lock(mutex_);
    receive();
    std::vector<DeviceTraffic> fresh;
    for (const auto& entry : counts_) {
      const Count& count = entry.second;
      if (count.of_child && clock_.now() - count.totals.read_at < kStaleAfter) fresh.push_back(count.totals);
    }
    return fresh;
  }

 private:
  // The totals outlast the child, whose own start at 0.
  struct Count {
    DeviceTraffic totals;
    std::optional<DeviceTraffic> of_child{};
  };

  void start() {
    next_start_ = clock_.now() + kPauseAfterAFailure;
    std::vector<std::string> words{"pciemon", kNvmlCommand};
    for (const auto& [address, rate] : gpus_) words.push_back(fmt::format("{}={:.0f}", to_string(address), rate));
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
      throw system_failure("make a socket for NVML's process", errno);
    Descriptor own(ends[0]);
    const Descriptor childs(ends[1]);
    child_.emplace(words, Subprocess::Options{"/proc/self/exe", childs.get(), STDERR_FILENO, childs.get(), true, true});
    socket_ = std::move(own);
    next_start_ = {};
  }

  void stop() {
    if (child_) child_->send(SIGKILL);
    socket_ = {};
    asked_at_.reset();
    unparsed_.clear();
    for (auto& entry : counts_) entry.second.of_child.reset();
  }

  void receive() {
    std::array<char, 4096> block{};
    ssize_t size = -1;
    while (socket_ && (size = ::recv(socket_.get(), block.data(), block.size(), MSG_DONTWAIT)) > 0)
      unparsed_.append(block.data(), static_cast<std::size_t>(size));
    if (size == 0) asked_at_.reset();  // it has ended
    for (auto end = unparsed_.find('\n'); end != std::string::npos; end = unparsed_.find('\n')) {
      if (const auto reading = parse_gpu_line(std::string_view(unparsed_).substr(0, end))) add(*reading);
      if (end == 0) asked_at_.reset();
      unparsed_.erase(0, end + 1);
    }
  }

  void add(const DeviceTraffic& reading) {
    has_failed_ = false;
    Count& count = counts_.try_emplace(reading.address, Count{{.address = reading.address, .read_at = reading.read_at}})
                       .first->second;
    DeviceTraffic& totals = count.totals;
    const auto before = std::exchange(count.of_child, reading);
    const Duration time = reading.read_at - std::exchange(totals.read_at, reading.read_at);
    const Duration left_out = before ? reading.left_out - before->left_out : time;
    totals.left_out += left_out;
    totals.replays = reading.replays;
    totals.bytes_per_second = {};
    for (const Direction direction : kDirections) {
      if (!before || time <= left_out) continue;
      const double moved = reading.bytes.at(direction) - before->bytes.at(direction);
      totals.bytes.at(direction) += moved;
      totals.bytes_per_second.at(direction) = moved / to_seconds(time - left_out);
    }
    totals.by_source[kNvmlCounter] = totals.bytes;
  }

  const Clock& clock_;
  std::mutex mutex_;
  GpuRates gpus_;
  std::optional<Subprocess> child_;
  Descriptor socket_;
  std::string unparsed_;
  std::optional<TimePoint> asked_at_;
  TimePoint next_start_;
  bool has_failed_ = false;
  std::map<pci::Address, Count> counts_;
};

}  // namespace

GpuRates nvidia_gpus_of(const Machine& machine) {
  constexpr double kGen5X16 = 64e9;  // for a link that is not known, as in a virtual machine
  GpuRates gpus;
  for (const Port& port : machine.ports) {
    for (const pci::Device& device : port.devices) {
      const double ceiling = port.ceiling_of(device);
      if (device.driver == "nvidia" && device.device_class == pci::DeviceClass::kGpu)
        gpus[device.address] = ceiling < kMostBytesPerSecondOfAnyPort ? ceiling : kGen5X16;
    }
  }
  return gpus;
}

std::unique_ptr<GpuCounts> counts_from_nvml(const Clock& clock) { return std::make_unique<CountsFromNvml>(clock); }

}  // namespace pciemon::devices
