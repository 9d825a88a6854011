#include "devices/poller.h"

#include <pthread.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "host/error.h"

namespace pciemon::devices {
namespace {

// A read of an RDMA counter asks the firmware, and takes a third of a millisecond.
constexpr Duration kHungAfter = std::chrono::milliseconds(100);
// Just under a second, so that a caller with a period of one second never comes too early.
constexpr Duration kShortestPeriod = std::chrono::milliseconds(900);
// A pair of files takes about 30 us to read, so this keeps the polling at 0.3 % of a core, and at 1 % for a run.
constexpr Duration kPeriodPerClassDevice = std::chrono::milliseconds(10);

constexpr int kRoundsUntilStale = 5;

struct PolledDevice {
  explicit PolledDevice(pci::Address address) : meter(address) {}

  Meter meter;              // only for the thread that reads the device
  bool is_pending = false;  // it is queued, or being read
  std::vector<pci::ClassDevice> class_devices;
  double ceiling = 0;
  std::optional<DeviceTraffic> latest;
};

}  // namespace

// What the reading threads share with the poller, and keep alive if they outlast it.
struct Poller::Shared : std::enable_shared_from_this<Shared> {
  Shared(std::shared_ptr<const FileTree> tree, const Clock& time) : sysfs(std::move(tree)), clock(time) {}

  // A thread serves until it has been replaced.
  void serve(unsigned own_number) {
    ::pthread_setname_np(::pthread_self(), "devices");
    std::unique_lock lock(mutex);

    while (own_number == serving_thread) {
      if (queue.empty()) {
        reading_since.reset();
        round_over.notify_all();
        work_waits.wait(lock);
      } else {
        read_next(lock);
      }
    }
  }

  void read_next(std::unique_lock<std::mutex>& lock) {
    const std::shared_ptr<PolledDevice> device = queue.front();
    queue.pop_front();
    reading_since = clock.now();
    const auto class_devices = device->class_devices;
    const double ceiling = device->ceiling;
    lock.unlock();
    std::optional<DeviceTraffic> traffic;
    try {
      traffic = device->meter.read(*sysfs, class_devices, clock, ceiling);
    } catch (const Error&) {
      traffic.reset();  // the process is short of descriptors, which the survey reports
    }
    lock.lock();
    device->latest = traffic;
    device->is_pending = false;
  }

  void keep_a_thread_serving() {
    const bool hangs = reading_since && clock.now() - *reading_since > kHungAfter;
    if (hangs || (serving_thread == 0 && !queue.empty())) {
      reading_since.reset();
      std::thread([self = shared_from_this(), number = ++serving_thread] { self->serve(number); }).detach();
    }
    work_waits.notify_all();
  }

  [[nodiscard]] Duration period(Pace pace) const {
    return pace == Pace::kForARun ? std::max(kShortestPeriod / 10, counters * kPeriodPerClassDevice / 3)
                                  : std::max(kShortestPeriod, counters * kPeriodPerClassDevice);
  }

  const std::shared_ptr<const FileTree> sysfs;
  const Clock& clock;

  std::mutex mutex;
  std::condition_variable work_waits;
  std::condition_variable round_over;
  std::map<pci::Address, std::shared_ptr<PolledDevice>> devices;
  std::deque<std::shared_ptr<PolledDevice>> queue;
  std::int64_t counters = 0;

  std::map<Pace, TimePoint> next_polls;
  unsigned serving_thread = 0;
  std::optional<TimePoint> reading_since;  // of the serving thread
};

Poller::Poller(std::shared_ptr<const FileTree> sysfs, const Clock& clock)
    : shared_(std::make_shared<Shared>(std::move(sysfs), clock)) {}

Poller::~Poller() {
  const std::lock_guard lock(shared_->mutex);
  ++shared_->serving_thread;
  shared_->work_waits.notify_all();
}

void Poller::follow(std::span<const Port> ports) {
  const std::lock_guard lock(shared_->mutex);
  // A device that has gone keeps its meter, so that its totals go on when it returns.
  for (const auto& entry : shared_->devices) entry.second->class_devices.clear();
  shared_->counters = 0;
  for (const Port& port : ports) {
    for (const pci::Device& device : port.devices) {
      if (device.class_devices.empty()) continue;
      auto& polled = shared_->devices[device.address];
      if (!polled) polled = std::make_shared<PolledDevice>(device.address);
      polled->class_devices = device.class_devices;
      polled->ceiling = port.ceiling_of(device);
      shared_->counters += std::ssize(device.class_devices);
    }
  }
}

void Poller::poll() {
  const std::lock_guard lock(shared_->mutex);
  for (const auto& [address, device] : shared_->devices) {
    if (device->is_pending || device->class_devices.empty()) continue;
    device->is_pending = true;
    shared_->queue.push_back(device);
  }
  shared_->keep_a_thread_serving();
}

bool Poller::poll_if_due(Pace pace) {
  {
    const std::lock_guard lock(shared_->mutex);
    const TimePoint now = shared_->clock.now();
    if (now < shared_->next_polls[pace]) return false;
    shared_->next_polls[pace] = now + shared_->period(pace);
  }
  poll();
  return true;
}

void Poller::wait_for_round() {
  std::unique_lock lock(shared_->mutex);
  const auto is_over = [&] { return shared_->queue.empty() && !shared_->reading_since; };
  while (!shared_->round_over.wait_for(lock, kHungAfter / 2, is_over)) shared_->keep_a_thread_serving();
}

std::vector<DeviceTraffic> Poller::traffic() const {
  const std::lock_guard lock(shared_->mutex);
  const TimePoint oldest = shared_->clock.now() - kRoundsUntilStale * shared_->period(Pace::kUsual);
  std::vector<DeviceTraffic> fresh;
  for (const auto& [address, device] : shared_->devices) {
    if (!device->class_devices.empty() && device->latest && device->latest->read_at >= oldest)
      fresh.push_back(*device->latest);
  }
  return fresh;
}

}  // namespace pciemon::devices
