#pragma once

#include "sim/server.h"

/// What tests and benchmarks need of the simulator, and --demo does not.
namespace pciemon::sim {

/// A clock that moves only when told to.
class ManualClock final : public Clock {
 public:
  [[nodiscard]] TimePoint now() const override { return now_; }
  void advance(Duration time) { now_ += time; }

 private:
  TimePoint now_{std::chrono::hours(1)};
};

inline Traffic bursts(double bytes_per_second, double period, double length) {
  return {.burst_bytes_per_second = bytes_per_second, .burst_period = period, .burst_length = length};
}

/// The server of --demo, in which no device moves anything more. The clock must be one that runs.
std::unique_ptr<Server> make_idle_demo_server(const Clock& clock);

/// A Sapphire Rapids server with five stacks of eight busy drives on each socket, and a PCI domain for each socket.
std::unique_ptr<Server> make_dense_server(const Clock& clock, int sockets);

}  // namespace pciemon::sim
