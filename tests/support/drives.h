#pragma once

#include <cmath>

#include "support/rig.h"

namespace pciemon::test {

struct NamedProcessor {
  const char* name;
  sim::Processor processor;
};

inline std::ostream& operator<<(std::ostream& out, const NamedProcessor& named) { return out << named.name; }

/// One of each kind of proxy: free-running both ways, known and unknown free-running units, and event 0xc2.
inline std::vector<NamedProcessor> generations() {
  return {{"Skylake", skylake()},
          {"IceLake", ice_lake()},
          {"SapphireRapids", with_registers(0x8f, 3)},
          {"Xeon6", with_registers(0xad)}};
}

/// Drives that share one stack.
class Drives : public Rig {
 public:
  Drives(const sim::Processor& processor, int count, std::uint64_t own_seed = 1) : Rig(processor), count_(count) {
    seed = own_seed;
    add_drives(count);
  }

  void set(int part, Flow of, const sim::Traffic& shape) { counters.set_traffic(drive_wire(part), of, shape); }

  /// The traffic of tests/virtual-xeon/four-drives.sh, on every four drives.
  void start_bursts() {
    const std::array<sim::Traffic, 4> rhythms{{{.bytes_per_second = 3e9},
                                               sim::bursts(6e9, 0.016, 0.004),
                                               sim::bursts(6e9, 0.13, 0.02),
                                               sim::bursts(6e9, 1, 0.2)}};
    for (int part = 0; part < count_; ++part) {
      set(part, kDmaRead, rhythms.at(static_cast<std::size_t>(part % 4)));
      set(part, kDmaWrite, rhythms.at(static_cast<std::size_t>(3 - part % 4)));
    }
  }

  /// Traffic ends and the counting goes on, so that every gap is closed.
  void finish() {
    for (int part = 0; part < count_; ++part) {
      for (const Flow of : kFlows) set(part, of, {});
    }
    run(3s);
  }

  double error(int part, Flow of) { return bytes(drive_port(part), of) / counters.moved(drive_wire(part), of) - 1; }

  double worst_error(std::initializer_list<Flow> flows = {kDmaRead, kDmaWrite}) {
    double worst = 0;
    for (int part = 0; part < count_; ++part) {
      for (const Flow of : flows) worst = std::max(worst, std::abs(error(part, of)));
    }
    return worst;
  }

  /// Holds the daemon for about 300 ms in every 320, as CPU throttling does.
  void run_throttled(Duration time) {
    for (const TimePoint end = clock.now() + time; clock.now() < end; run(20ms))
      stall(300ms + Duration(random_() % 3'000'000));
  }

 private:
  int count_;
  std::mt19937_64 random_{1};
};

}  // namespace pciemon::test
