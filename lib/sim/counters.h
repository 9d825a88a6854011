#pragma once

#include <functional>
#include <map>
#include <vector>

#include "model/flow.h"
#include "perf/perf.h"
#include "sim/events.h"
#include "sim/traffic.h"

namespace pciemon::sim {

/// Where the silicon counts a device.
struct Wire {
  StackId stack;
  int part = 0;
};

/// The uncore counters of a Board, and the kernel that hands them out.
///
/// It enforces the real limits: a group with a third event 0x83 or 0xc0 is refused, and groups that do not fit together
/// share the time. It shares evenly at every instant, so it does not show how the kernel's rotation beats with bursts.
class Counters final : public perf::Perf {
 public:
  Counters(const Board& board, const Clock& clock) : board_(board), clock_(clock) {}

  [[nodiscard]] std::unique_ptr<perf::Group> open(const perf::Pmu& pmu, int cpu, std::span<const perf::Event> events,
                                                  perf::Priority priority) override;
  void reserve(std::size_t events) override { descriptor_limit_ = std::max(descriptor_limit_, events); }

  /// From now on, this part counts the reads of the function's configuration space.
  void connect(pci::Address function, const Wire& wire) { config_files_[pci::sysfs_path(function) + "/config"] = wire; }
  /// Makes a CPU on which no configuration read is counted, as Xeon 6 may be.
  void disconnect_all() { config_files_.clear(); }
  /// A file of sysfs was read.
  void count_reads(const std::string& path, unsigned times);

  /// Replaces one flow from now on.
  void set_traffic(const Wire& wire, Flow flow, const Traffic& traffic);
  /// Sets the bytes in each of a device's read requests, 64 at first. At 0, its requests are not counted at all.
  void set_request_bytes(const Wire& wire, double bytes);
  /// Replaces the data that a socket sends over its UPI links.
  void set_upi_traffic(int socket, const Traffic& traffic);
  /// Replaces a socket's bytes or requests of one kind.
  void set_host_traffic(int socket, HostFigure figure, const Traffic& traffic);

  /// Replaces the misses or the page-walk reads of a stack's IOMMU, or an event of its ring port.
  void set_iommu_events(const StackId& stack, HostFigure figure, const Traffic& traffic);

  /// The bytes that one flow has really moved.
  [[nodiscard]] double moved(const Wire& wire, Flow flow);

  /// From now on, open() refuses events with this code.
  void refuse_events(unsigned code) { refused_code_ = code; }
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

 private:
  class Group;

  struct Source {
    Traffic traffic;
    TimePoint since;
    double before = 0;
    double request_bytes = 64;
    double moved_when_sized = 0;
    double requests_before = 0;

    [[nodiscard]] double moved(TimePoint now) const { return before + traffic.moved(to_seconds(now - since)); }
    [[nodiscard]] double requests(TimePoint now) const {
      return requests_before + (request_bytes > 0 ? (moved(now) - moved_when_sized) / request_bytes : 0);
    }
  };
  /// All that one unit can count. A set of them is a mask, which keeps an event small.
  struct Sources {
    std::uint64_t ever_set = 0;
    std::array<Source, 8 * kFlowCount> each;
    std::array<double, 8> config_reads{};
  };
  struct Counter {
    const Sources* sources = nullptr;
    Selection selection;
    double mark = 0;  ///< The events up to the moment when the box last settled.
    double count = 0;
    double scale = 1;  ///< See misread.

    [[nodiscard]] double events_until(TimePoint now) const;
  };
  /// The counters of one PMU on one die.
  struct Box {
    std::vector<Group*> groups;
    Group* enabled = nullptr;  ///< The first of a chain through the groups, which spares each turn a cache miss.
    TimePoint settled;
  };

  Counter decode(const perf::Pmu& pmu, const Die& die, const perf::Event& event);
  void replace(Sources& sources, std::size_t index, const Traffic& traffic);
  void settle(Box& box);
  template <typename Action>
  void for_each_group(const Die& die, Action action);

  const Board& board_;
  const Clock& clock_;
  std::map<StackId, Sources> sources_;
  std::map<int, Sources> upi_sources_;
  std::map<int, Sources> host_sources_;
  std::map<StackId, Sources> iommu_sources_;
  std::map<std::pair<Die, std::uint32_t>, Box> boxes_;
  std::map<std::string, Wire> config_files_;
  std::optional<unsigned> refused_code_;
  bool privileged_ = true;
  std::size_t open_events_ = 0;
  std::size_t descriptor_limit_ = 1024;
};

}  // namespace pciemon::sim
