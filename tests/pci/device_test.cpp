#include "pci/device.h"

#include <fmt/format.h>

#include "analysis/link_faults.h"
#include "support/rig.h"

namespace pciemon::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Devices : public testing::Test {
 protected:
  Devices() { rig.add_stack(stack(1, 2), "b0", 1); }
  std::string scrape() {
    rig.survey();
    rig.run(1s);
    return rig.scrape();
  }

  Rig rig{with_registers(0x8f, 3)};
  std::string port = "0000:b0:01.0";
};

TEST_F(Devices, AGpuOnVfioIsMeasuredAndJoinsWithOtherExporters) {
  const pci::Address gpu = rig.add_card(port, kGpu);
  rig.board.sysfs.link(pci::sysfs_path(gpu) + "/driver", "../../drivers/vfio-pci");
  rig.board.set(gpu, "vfio-dev/vfio3/dev", "");
  rig.board.set(gpu, "numa_node", "1");
  rig.board.sysfs.write("bus/pci/slots/21/address", "0000:b1:00");
  rig.counters.set_traffic(Rig::drive_wire(0), kDmaRead, {.bytes_per_second = 1e9});
  EXPECT_THAT(scrape(), HasSubstr(R"(pciemon_device_info{port="0000:b0:01.0",address="0000:b1:00.0",name="Big GPU",)"
                                  R"(class="gpu",vendor="Graphics Maker",product="Big GPU",vendor_id="0x10de",)"
                                  R"(device_id="0x2330",driver="vfio-pci",slot="21",numa_node="1",)"
                                  R"(pci_bus_id="00000000:B1:00.0",segment="0000",bus="b1",device="00",function="0",)"
                                  R"(link="0000:b1:00.0",model="Big GPU"} 1)"));
  EXPECT_EQ(rig.bytes(port, kDmaRead), 1e9);
}

TEST_F(Devices, APortIsNamedAsPeopleNameItsDevices) {
  const pci::Address nic = rig.add_card(port, kNic);
  rig.board.plug(address(port), address("b1:00.1"), kNic);
  rig.board.set(nic, "infiniband/mlx5_0/uevent", "");
  rig.board.set(nic, "net/eth0/uevent", "");
  rig.board.set(address("b1:00.1"), "net/eth1/uevent", "");
  rig.board.set(rig.add_card("b0:03.0", kDrive), "nvme/nvme2/nvme2n1/uevent", "");
  EXPECT_THAT(scrape(), AllOf(HasSubstr(R"(subsystem="infiniband",device="mlx5_0"})"),
                              HasSubstr(R"(subsystem="block",device="nvme2n1"})")));
  EXPECT_EQ(rig.port(port).name, "eth0, eth1");
  EXPECT_EQ(rig.port("0000:b0:03.0").name, "nvme2");
}

TEST_F(Devices, AMultipathDriveAlsoHasTheNameOfItsDisk) {
  rig.board.set(rig.add_card(port, kDrive), "nvme/nvme3/nvme2c3n1/uevent", "");
  EXPECT_THAT(scrape(), AllOf(HasSubstr(R"(device="nvme2n1"})"), HasSubstr(R"(device="nvme2c3n1"})")));
}

TEST_F(Devices, FirmwareStringsStayTextAndBecomeUtf8) {
  rig.add_card(port, kDrive);
  rig.board.sysfs.write("bus/pci/slots/a\"} 1\n\xff/address", "0000:b1");
  EXPECT_THAT(scrape(),
              AllOf(HasSubstr("slot=\"a\\\"} 1\uFFFD\uFFFD\""), HasSubstr("vendor=\"Drive \\\"Maker\\\" \uFFFD\"")));
}

TEST_F(Devices, VirtualFunctionsAddNoSeries) {
  const pci::Address nic = rig.add_card(port, kNic);
  const auto lines = [&] { return std::ranges::count(scrape(), '\n'); };
  const auto before = lines();
  for (unsigned n = 0; n < 256; ++n) {
    const pci::Address function = address(fmt::format("b2:{:02x}.{}", n / 8, n % 8));
    rig.board.plug(address(port), function, {0x8086, 0x1889, 0x020000, 0, 0});
    rig.board.sysfs.link(pci::sysfs_path(function) + "/physfn", "../" + to_string(nic));
  }
  EXPECT_EQ(lines(), before);
}

TEST_F(Devices, OddFilesCostOnlyTheirDevice) {
  rig.add_drives(6);
  rig.board.sysfs.remove("bus/pci/devices/0000:b1:00.0/max_link_speed");
  rig.board.set(address("b2:00.0"), "max_link_speed", "Unknown");
  rig.board.set(address("b3:00.0"), "max_link_width", "255");
  rig.board.train(address("b4:00.0"), 1, 0);
  rig.board.unplug(address("b5:00.0"));  // in the middle of a scan, its link is all that is left of it
  rig.board.sysfs.link("bus/pci/devices/0000:b5:00.0", "../../../devices/pci0000:b0/0000:b0:05.0/0000:b5:00.0");
  const std::string text = scrape();
  EXPECT_EQ(rig.counted_ports().size(), 6U);
  for (const int part : {0, 1, 3, 4}) EXPECT_EQ(rig.port(Rig::drive_port(part)).capacity(), std::nullopt) << part;
  EXPECT_FALSE(analysis::is_narrowed(rig.port(Rig::drive_port(2)).links.at(0)));
  EXPECT_NEAR(rig.port(Rig::drive_port(5)).capacity().value(), 7.877e9, 1e6);
  EXPECT_THAT(text, AllOf(Not(HasSubstr("} -1")), Not(HasSubstr("} 255"))));
}

TEST_F(Devices, InterruptsOnAnotherSocketAreCounted) {
  rig.board.route_interrupts(rig.add_card(port, kNic), {0, 4, 5, 7});
  rig.add_card("b0:03.0", kNic);
  rig.survey();
  EXPECT_EQ(rig.port(port).devices.at(0).remote_interrupts, 0.25);
  EXPECT_EQ(rig.port("0000:b0:03.0").devices.at(0).remote_interrupts, std::nullopt);
}

TEST_F(Devices, WithoutAStackTheNumaNodeTellsTheSocket) {
  Rig other(sim::Processor{.units = {}, .numa_nodes = 4});
  const pci::Address nic = other.add_card("40:01.0", kNic);
  other.board.set(nic, "numa_node", "1");
  other.board.route_interrupts(nic, {0, 4});
  EXPECT_EQ(other.survey().ports.at(0).devices.at(0).remote_interrupts, 0.5);
}

}  // namespace
}  // namespace pciemon::test
