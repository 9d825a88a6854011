#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <memory>

#include "analysis/diagnosis.h"
#include "iio/counting/source.h"
#include "iio/placement/finder.h"
#include "run/tally.h"
#include "sampling/sampler.h"
#include "support/faulty_counters.h"
#include "support/simulation.h"
#include "topology/surveyor.h"

namespace pciemon::test {

using namespace std::chrono_literals;
using sim::address;

inline constexpr sim::Card kDrive{0x144d, 0xa80a, 0x010802, 4, 4};
inline constexpr double kDriveLineRate = 7.877e9;
inline constexpr sim::Card kGpu{0x10de, 0x2330, 0x030200, 5, 16};
inline constexpr sim::Card kNic{0x8086, 0x159b, 0x020000, 4, 8};
inline constexpr sim::Card kChipset{0x8086, 0x1b81, 0x060100, 0, 0};

sim::Processor skylake();
sim::Processor ice_lake();
/// Any generation whose buses come from registers.
sim::Processor with_registers(unsigned model, unsigned die_type = 0);

constexpr StackId stack(int socket, int unit) { return {{socket, 0}, unit}; }

/// A simulated server under the real surveyor and sampler, on a clock that costs no time.
class Rig {
 public:
  explicit Rig(const sim::Processor& processor);
  explicit Rig(std::unique_ptr<sim::Server> (*make_server)(const Clock&));

  void add_stack(const StackId& id, std::string_view bus, unsigned sad = 0);
  /// Adds a Gen5 x16 root port with a card, on the next free bus. Returns the card's address.
  pci::Address add_card(std::string_view root_port, const sim::Card& card);
  /// `count` drives on one stack, from part 0 on. Their ports are named by drive_port(), and answer the probe.
  /// On Skylake and Ice Lake, there are at most four.
  void add_drives(int count);
  static std::string drive_port(int part);
  static sim::Wire drive_wire(int part) { return {stack(1, 2), part}; }

  /// Looks at the machine again. The first survey starts the counting.
  const Machine& survey();
  [[nodiscard]] const std::shared_ptr<const Machine>& last_survey() const { return machine_; }
  [[nodiscard]] topology::Surveyor& surveyor() { return surveyor_; }
  void run(Duration time);
  /// Makes each perf call take some microseconds, as it does in a kernel.
  void slow_down_calls(Duration longest);
  /// Lets time pass while the process does not run.
  void stall(Duration time) { clock.advance(time); }

  [[nodiscard]] const Snapshot& snapshot() const { return *sampler->snapshot(); }
  [[nodiscard]] std::vector<std::string> counted_ports() const;
  [[nodiscard]] const Port& port(const std::string& id) const;
  [[nodiscard]] const ChannelTraffic& traffic(const std::string& id) const;
  [[nodiscard]] analysis::PortStatus status(const std::string& id) const;
  [[nodiscard]] const FlowTraffic& flow(const std::string& id, Flow flow) const;
  [[nodiscard]] double bytes(const std::string& id, Flow of) const { return flow(id, of).bytes; }
  [[nodiscard]] const LinkFigure& figure(const std::string& id) const;
  /// What the daemon would send to `stat` now.
  [[nodiscard]] run::Reading look() const;
  /// The same for the start of a run, once the counters are ready for it.
  run::Reading start_a_run();
  [[nodiscard]] std::string scrape() const;
  [[nodiscard]] analysis::Diagnosis diagnose() const;

  sim::ManualClock clock;
  std::unique_ptr<sim::Server> server;
  sim::Board& board = server->board;
  FaultyCounters counters{*server};
  topology::Settings topology_settings;
  sampling::Settings settings;
  std::uint64_t seed = 1;
  std::unique_ptr<sampling::Sampler> sampler;
  sampling::Source* source = nullptr;  ///< The sampler's.

 private:
  std::unique_ptr<topology::PortFinder> make_port_finder();

  topology::Surveyor surveyor_{board.sysfs, board.procfs, make_port_finder(),
                               pci::ProductNames({PCIEMON_SOURCE_DIR "/tests/support/pci.ids"})};
  std::shared_ptr<const Machine> machine_;
};

/// Collects what is logged while it lives.
class LogCapture {
 public:
  LogCapture();
  LogCapture(const LogCapture&) = delete;
  LogCapture& operator=(const LogCapture&) = delete;
  ~LogCapture();

  [[nodiscard]] std::vector<std::string> lines() const;

 private:
  struct Sink;
  std::shared_ptr<Sink> sink_;
};

/// As they are printed.
std::vector<std::string> mapping_problems(const Machine& machine);

/// The message of the Error that `action` throws, or "no error".
std::string error_of(const std::function<void()>& action);

}  // namespace pciemon::test
