#pragma once

#include "devices/meter.h"
#include "mapping/mapping_check.h"
#include "support/rig.h"

namespace pciemon::test {

/// Does for a rig what the daemon's main loop does: reads the devices' own counters, and checks the mapping.
class Metered {
 public:
  explicit Metered(Rig& rig) : rig_(rig) {
    rig_.survey();
    rig_.sampler->take_device_traffic_from([this] { return latest_; });
  }

  /// Publishes a snapshot with fresh readings of all devices.
  std::shared_ptr<const Snapshot> read() {
    latest_.clear();
    for (const Port& port : rig_.last_survey()->ports) {
      for (const pci::Device& device : port.devices) {
        devices::Meter& meter = meters_.try_emplace(device.address, device.address).first->second;
        if (const auto traffic =
                meter.read(rig_.board.sysfs, device.class_devices, rig_.clock, port.ceiling_of(device)))
          latest_.push_back(*traffic);
      }
    }
    std::ranges::stable_sort(latest_, {}, &DeviceTraffic::address);
    rig_.sampler->refresh();
    return rig_.sampler->snapshot();
  }

  void check_mapping() {
    const TrafficFindings findings = check_.add(read());
    if (findings == rig_.last_survey()->traffic_findings) return;
    rig_.surveyor().learn(findings);
    rig_.survey();
  }

 private:
  Rig& rig_;
  std::map<pci::Address, devices::Meter> meters_;
  std::vector<DeviceTraffic> latest_;
  mapping::MappingCheck check_;
};

}  // namespace pciemon::test
