#include "analysis/link_settings.h"

#include <gmock/gmock.h>

#include "support/rig.h"

namespace pciemon::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Two GPUs behind a switch.
class LinkSettings : public testing::Test {
 protected:
  LinkSettings() {
    rig.add_stack(wire.stack, "20");
    const pci::Address upstream = rig.add_card("20:02.0", sim::bridge(5, 16));
    for (std::uint8_t bay = 0; bay < 2; ++bay) {
      rig.board.plug(upstream, {{0, 0x22}, bay, 0}, sim::bridge(5, 16));
      rig.board.plug({{0, 0x22}, bay, 0}, {{0, static_cast<std::uint8_t>(0x23 + bay)}, 0, 0}, kGpu);
    }
  }

  std::vector<std::string> faults() {
    rig.run(6s);
    std::vector<std::string> causes;
    for (const Problem& fault : analysis::settings_faults(rig.snapshot(), port())) causes.push_back(summary_of(fault));
    return causes;
  }

  void configure_all(const pci::FunctionSettings& settings) {
    for (const char* function : {"20:02.0", "21:00.0", "22:00.0", "22:01.0", "23:00.0", "24:00.0"})
      rig.board.configure(address(function), settings);
  }

  const Port& port() const { return rig.port("0000:20:02.0"); }

  const sim::Wire wire{stack(0, 1), 0};
  Rig rig{ice_lake()};
};

TEST_F(LinkSettings, ChoicesAreShownAndAreNoFaults) {
  configure_all({256, 256, 128, true, true, false, true, true});
  rig.board.set(address("23:00.0"), "iommu_group/type", "DMA");
  EXPECT_THAT(faults(), IsEmpty());
  EXPECT_EQ(analysis::settings_text(port().links.at(1)),
            "payload 256 B, read requests 128 B, extended tags, ASPM L1, ACS redirects peers");
  EXPECT_EQ(port().devices.at(0).iommu_mode, "strict");
  EXPECT_EQ(port().devices.at(1).iommu_mode, "off");
  EXPECT_NEAR(analysis::payload_ceiling(port()).value() / port().capacity().value(), 0.914, 0.001);
}

TEST_F(LinkSettings, AcsBetweenAGpuAndAnRdmaCardIsAFaultUnlessAGuestHasOne) {
  rig.board.plug(address("21:00.0"), address("22:02.0"), sim::bridge(5, 16));
  rig.board.plug(address("22:02.0"), address("25:00.0"), kNic);
  rig.board.set(address("25:00.0"), "infiniband/mlx5_0/uevent", "");
  rig.board.configure(address("22:00.0"), {256, 256, 512, true, true, false, false, true});
  EXPECT_THAT(faults(), ElementsAre(HasSubstr("ACS")));
  rig.board.sysfs.link("bus/pci/devices/0000:23:00.0/driver", "../../../bus/pci/drivers/vfio-pci");
  rig.survey();
  EXPECT_THAT(faults(), IsEmpty());
}

TEST_F(LinkSettings, ASmallPayloadIsAFaultIfAllDevicesCouldDoBetter) {
  configure_all({128, 256, 512, true, true});
  EXPECT_THAT(faults(), testing::AllOf(testing::SizeIs(3),
                                       testing::Each(HasSubstr("128 B, and all devices of its port support 256 B"))));
}

TEST_F(LinkSettings, ASmallPayloadIsRightIfOneDeviceNeedsIt) {
  configure_all({128, 512, 512, true, true});
  rig.board.configure(address("24:00.0"), {128, 128, 512, true, true});
  EXPECT_THAT(faults(), IsEmpty());
}

TEST_F(LinkSettings, APayloadAboveThePortsAndTagsThatAreOff) {
  rig.board.configure(address("23:00.0"), {512, 512, 512, true, true});
  rig.board.configure(address("24:00.0"), {256, 256, 512, false, true});
  EXPECT_THAT(faults(),
              ElementsAre(HasSubstr("512 B is above the 256 B"), HasSubstr("holds its reads to about 16 GB/s")));
}

TEST_F(LinkSettings, RedirectionIsAFaultOncePeersTalk) {
  rig.board.configure(address("22:00.0"), {256, 256, 512, true, true, false, false, true});
  for (const Flow flow : {kPeerWrite, kWrittenByPeer}) rig.counters.set_traffic(wire, flow, {.bytes_per_second = 5e9});
  EXPECT_THAT(faults(), ElementsAre(HasSubstr("ACS sends its traffic")));
}

TEST_F(LinkSettings, AreUnknownWithoutPrivilege) {
  rig.board.hide_registers();
  EXPECT_THAT(faults(), IsEmpty());
  EXPECT_EQ(analysis::payload_ceiling(port()), std::nullopt);
}

TEST_F(LinkSettings, OutlastThePrivilege) {
  rig.survey();
  rig.board.hide_registers();
  rig.survey();
  EXPECT_TRUE(analysis::payload_ceiling(port()));
}

}  // namespace
}  // namespace pciemon::test
