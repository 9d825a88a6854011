#pragma once

#include <map>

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
  void reserve(std::size_t /*events*/) override {}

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

    [[nodiscard]] double events_until(TimePoint now) const;
  };
  /// The counters of one PMU on one die.
  struct Box {
    Group* enabled = nullptr;  ///< The first of a chain through the groups, which spares each turn a cache miss.
    TimePoint settled;
  };

  Counter decode(const perf::Pmu& pmu, const Die& die, const perf::Event& event);
  void replace(Sources& sources, std::size_t index, const Traffic& traffic);
  void settle(Box& box);

  const Board& board_;
  const Clock& clock_;
  std::map<StackId, Sources> sources_;
  std::map<int, Sources> upi_sources_;
  std::map<int, Sources> host_sources_;
  std::map<StackId, Sources> iommu_sources_;
  std::map<std::pair<Die, std::uint32_t>, Box> boxes_;
  std::map<std::string, Wire> config_files_;
};

}  // namespace pciemon::sim
