#pragma once

#include <memory>
#include <span>

#include "devices/meter.h"
#include "model/machine.h"

namespace pciemon::devices {

enum class Pace {
  kUsual,    ///< About once a second.
  kForARun,  ///< Up to ten times as often.
};

/// Reads the devices' counters on a thread of its own, which the first poll starts. If a read hangs, another thread
/// takes over the other devices. Any thread may call it.
class Poller {
 public:
  /// The clock must last as long as the process, because a thread that hangs is left behind.
  Poller(std::shared_ptr<const FileTree> sysfs, const Clock& clock);
  Poller(const Poller&) = delete;
  Poller& operator=(const Poller&) = delete;
  ~Poller();

  /// Reads the devices of these ports from now on.
  void follow(std::span<const Port> ports);
  /// Starts a round of reads, and does not wait for it.
  void poll();
  /// The same, at a pace. Thousands of counters are read less often. Returns whether it started a round.
  bool poll_if_due(Pace pace);
  /// Waits until the round is over, but not for a read that hangs.
  void wait_for_round();

  /// The latest readings, in the order of their addresses. A device that has not answered for some rounds has none.
  [[nodiscard]] std::vector<DeviceTraffic> traffic() const;

 private:
  struct Shared;

  std::shared_ptr<Shared> shared_;
};

}  // namespace pciemon::devices
