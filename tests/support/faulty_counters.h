#pragma once

#include <functional>
#include <vector>

#include "sim/server.h"

namespace pciemon::test {

/// The counters of a simulated server, with all that a kernel, another tool or faulty silicon can do to them.
class FaultyCounters final : public perf::Perf {
 public:
  explicit FaultyCounters(sim::Server& server) : board_(server.board), sound_(server.counters) {}
  FaultyCounters(const FaultyCounters&) = delete;
  FaultyCounters& operator=(const FaultyCounters&) = delete;

  [[nodiscard]] std::unique_ptr<perf::Group> open(const perf::Pmu& pmu, int cpu, std::span<const perf::Event> events,
                                                  perf::Priority priority) override;
  void reserve(std::size_t events) override { descriptor_limit_ = std::max(descriptor_limit_, events); }

  /// From now on, open() refuses events with this code.
  void refuse_events(unsigned code) { refused_code_ = code; }
  std::string broken_unit;  ///< It stays in sysfs, and cannot be opened.
  /// From now on, open() fails with EACCES.
  void drop_privilege() { privileged_ = false; }
  /// What the kernel does when the CPU that holds a die's events goes offline: it moves them, and enables them all.
  void migrate(const Die& die);
  /// What it does when that was the die's last CPU.
  void tear_down(const Die& die);
  /// What a tool does that writes the registers itself: running counts jump, then stand still until programmed again.
  void rewrite_registers(const StackId& stack);

  [[nodiscard]] std::size_t open_events() const { return open_events_; }

  /// Makes the silicon differ from its documents. It may change what an event that is being opened counts, and returns
  /// how many times too much that is counted.
  std::function<double(const perf::Pmu&, perf::Event&)> misread = [](const perf::Pmu&, perf::Event&) { return 1.0; };
  /// Called at the start of each call on a group. A test can let time pass there, as the kernel would.
  std::function<void()> on_call = [] {};
  /// Gives the time by which a reading's clock lags behind its counts, as it does when the CPU is taken away between.
  std::function<Duration()> reading_lag = [] { return Duration::zero(); };

  // The wiring and the traffic. See sim::Counters.
  void connect(pci::Address function, const sim::Wire& wire) { sound_.connect(function, wire); }
  void disconnect_all() { sound_.disconnect_all(); }
  void count_reads(const std::string& path, unsigned times) { sound_.count_reads(path, times); }
  void set_traffic(const sim::Wire& wire, Flow flow, const sim::Traffic& traffic) {
    sound_.set_traffic(wire, flow, traffic);
  }
  void set_request_bytes(const sim::Wire& wire, double bytes) { sound_.set_request_bytes(wire, bytes); }
  void set_upi_traffic(int socket, const sim::Traffic& traffic) { sound_.set_upi_traffic(socket, traffic); }
  void set_host_traffic(int socket, HostFigure figure, const sim::Traffic& traffic) {
    sound_.set_host_traffic(socket, figure, traffic);
  }
  void set_iommu_events(const StackId& stack, HostFigure figure, const sim::Traffic& traffic) {
    sound_.set_iommu_events(stack, figure, traffic);
  }
  [[nodiscard]] double moved(const sim::Wire& wire, Flow flow) { return sound_.moved(wire, flow); }

 private:
  class Group;

  const sim::Board& board_;
  sim::Counters& sound_;
  std::vector<Group*> groups_;
  std::optional<unsigned> refused_code_;
  bool privileged_ = true;
  std::size_t open_events_ = 0;
  std::size_t descriptor_limit_ = 1024;
};

}  // namespace pciemon::test
