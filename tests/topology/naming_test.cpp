#include <fmt/format.h>

#include "record/capture.h"
#include "support/rig.h"

namespace pciemon::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class Naming : public testing::Test {
 protected:
  Naming() { rig.add_stack(stack(0, 1), "20"); }

  void load_nvidia_driver(pci::Address gpu, int minor) {
    rig.board.procfs.write(
        fmt::format("driver/nvidia/gpus/{}/information", to_string(gpu)),
        fmt::format("Model: \t\t H100\nGPU UUID: \t GPU-5ecre7\nDevice Minor: \t {}\nGPU Excluded:\t No", minor));
  }

  Rig rig{ice_lake()};
};

TEST_F(Naming, ShowsACxlCardOnARootBusButNotTheRegistersOfTheCpu) {
  rig.board.add(address("7f:00.0"), {0x10ee, 0xc084, 0x050210, 0, 0});
  rig.board.add(address("7e:0c.0"), {0x8086, 0x324a, 0x110100, 0, 0});
  rig.survey();
  EXPECT_THAT(rig.scrape(), HasSubstr(R"(pciemon_device_info{port="0000:7f:00.0",address="0000:7f:00.0")"));
  EXPECT_THAT(rig.scrape(), Not(HasSubstr("0000:7e:0c.0")));
}

TEST_F(Naming, CallsARaidControllerByItsDisk) {
  const pci::Address controller = rig.add_card("20:02.0", {0x1000, 0x005d, 0x010400, 3, 8});
  rig.board.sysfs.link(
      "block/sda",
      fmt::format("../devices/pci0000:20/0000:20:02.0/{}/host0/target0:2:0/0:2:0:0/block/sda", to_string(controller)));
  rig.survey();
  EXPECT_EQ(rig.port("0000:20:02.0").name, "sda");
  EXPECT_THAT(rig.scrape(), HasSubstr(R"(subsystem="block",device="sda")"));
}

TEST_F(Naming, TellsGpusApartBySlotOrAddressUntilTheirDriverNumbersThem) {
  const pci::Address first = rig.add_card("20:02.0", kGpu);
  const pci::Address second = rig.add_card("20:04.0", kGpu);
  rig.board.sysfs.write("bus/pci/slots/7/address", "0000:21:00");
  rig.survey();
  EXPECT_THAT(rig.port("0000:20:02.0").name, StartsWith("slot 7 "));
  EXPECT_THAT(rig.port("0000:20:04.0").name, StartsWith("22:00.0 "));
  load_nvidia_driver(first, 3);
  load_nvidia_driver(second, 0);
  rig.survey();
  EXPECT_EQ(rig.port("0000:20:02.0").name, "nvidia3");
  EXPECT_EQ(rig.port("0000:20:04.0").name, "nvidia0");
}

TEST_F(Naming, KeepsGpuAndMacIdentitiesOutOfACapture) {
  load_nvidia_driver(rig.add_card("20:02.0", kGpu), 3);
  rig.board.add_class_device(rig.add_card("20:04.0", kNic), "net", "enx0a1b2c3d4e5f", [](Direction) { return 0.0; });
  const std::string capture = record::take_capture(
      rig.board.sysfs, rig.board.procfs,
      [](const FileTree& sysfs) { return iio::make_port_finder(sysfs, [](const Machine&) { return ProbeResult{}; }); },
      true);
  EXPECT_THAT(capture, testing::AllOf(HasSubstr("Device Minor"), Not(HasSubstr("5ecre7")), Not(HasSubstr("0a1b2c"))));
}

}  // namespace
}  // namespace pciemon::test
