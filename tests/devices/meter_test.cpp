#include <fmt/format.h>

#include <future>
#include <thread>

#include "analysis/status.h"
#include "devices/poller.h"
#include "support/metered.h"

namespace pciemon::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class OwnCounters : public testing::Test {
 protected:
  OwnCounters() {
    rig.add_stack(stack(0, 1), "20");
    card = rig.add_card("20:02.0", kNic);
  }

  void provide(std::string_view subsystem, const std::string& name, pci::Address function) {
    rig.board.add_class_device(function, subsystem, name,
                               [this, name](Direction direction) { return moved[name].at(direction); });
  }

  pci::Address add_virtual_function() {
    const pci::Address function{card.bus, 0, 2};
    rig.board.plug(address("20:02.0"), function, {0x8086, 0x1889, 0x020000, 0, 0});
    rig.board.sysfs.link(pci::sysfs_path(function) + "/physfn", "../" + to_string(card));
    return function;
  }

  // The card's totals by source, a second after the reading before.
  std::map<std::string_view, PerDirection<double>> read() {
    if (!metered) metered.emplace(rig);
    rig.run(1s);
    rig.survey();
    std::map<std::string_view, PerDirection<double>> totals;
    for (const DeviceTraffic& traffic : metered->read()->devices) {
      for (std::size_t source = 0; source < kCounterSourceNames.size(); ++source) {
        if (traffic.by_source.at(source)) totals[kCounterSourceNames.at(source)] = *traffic.by_source.at(source);
      }
    }
    return totals;
  }

  // What eth0 has sent in all, after each of these counts. -1 stands for no figure.
  std::vector<double> totals_after(const std::vector<double>& counts) {
    provide("net", "eth0", card);
    std::vector<double> totals;
    for (const double count : counts) {
      moved["eth0"] = {count, 0};
      const auto sources = read();
      totals.push_back(sources.empty() ? -1 : sources.at("net")[kToDevice]);
    }
    return totals;
  }

  Rig rig{ice_lake()};
  pci::Address card;
  std::map<std::string, PerDirection<double>> moved;
  std::optional<Metered> metered;
};

TEST_F(OwnCounters, StartAtZeroAndAddVirtualFunctionsToTheirCard) {
  provide("net", "eth0", card);
  provide("net", "eth0v0", add_virtual_function());
  provide("infiniband", "mlx5_0", card);
  moved["eth0"] = {7e12, 9e12};
  EXPECT_THAT(read().at("net"), ElementsAre(0, 0));
  moved = {{"eth0", {7e12 + 1000, 9e12 + 2000}}, {"eth0v0", {30, 40}}, {"mlx5_0", {400, 800}}};
  const auto totals = read();
  EXPECT_THAT(totals.at("net"), ElementsAre(1030, 2040));
  EXPECT_THAT(totals.at("rdma"), ElementsAre(400, 800));
  EXPECT_THAT(rig.scrape(), HasSubstr(R"(pciemon_device_bytes_total{port="0000:20:02.0",address="0000:21:00.0",)"
                                      R"(direction="from_device",source="net"} 2040)"));
  EXPECT_THAT(rig.scrape(), Not(HasSubstr("eth0v0")));
}

TEST_F(OwnCounters, NeverStepBackOrCountOldBytesTwice) {
  // It grows, answers 0 for a moment, goes on, restarts, grows, and jumps by more than any link carries.
  EXPECT_THAT(totals_after({5e6, 6e6, 0, 6.5e6, 100, 200, 300, 700, 1e15, 1e15 + 1}),
              ElementsAre(0, 1e6, -1, 1.5e6, -1, -1, 1.5e6, 1.5e6 + 400, 1.5e6 + 400, 1.5e6 + 401));
  EXPECT_EQ(rig.snapshot().devices.at(0).left_out, 4s) << "the three seconds of the restart, and the one of the jump";
}

TEST_F(OwnCounters, CountAMultipathDiskOnceAndNotAtAllWithoutStatistics) {
  provide("block", "nvme0c0n1", card);
  rig.board.sysfs.link("block/nvme0n1", "../devices/virtual/nvme-subsystem/nvme-subsys0/nvme0n1");
  rig.board.sysfs.live_files["block/nvme0n1/stat"] = rig.board.sysfs.live_files.at("block/nvme0c0n1/stat");
  read();
  moved["nvme0c0n1"] = {1024, 4096};
  EXPECT_THAT(read().at("block"), ElementsAre(1024, 4096));
  rig.board.sysfs.write("block/nvme0c0n1/queue/iostats", "0");
  EXPECT_THAT(read(), Not(IsEmpty())) << "a driver that has no queues";
  rig.board.sysfs.add_name("block/nvme0c0n1/mq/0");
  for (int survey = 0; survey < 12; ++survey) read();
  EXPECT_THAT(read(), IsEmpty());
}

TEST_F(OwnCounters, CountIpOverInfinibandOnlyAtItsRdmaPort) {
  provide("net", "ib0", card);
  provide("infiniband", "mlx5_0", card);
  rig.board.sysfs.write("class/net/ib0/type", "32");
  EXPECT_THAT(read(), ElementsAre(testing::Key("rdma")));
}

TEST_F(OwnCounters, TakeOnlyTheUplinkInSwitchdevMode) {
  rig.board.set(card, "vendor", "0x15b3");
  provide("net", "uplink", card);
  provide("net", "subfunction", card);
  provide("net", "representor", card);
  provide("net", "guest", add_virtual_function());
  provide("infiniband", "mlx5_0", card);
  rig.board.sysfs.write("class/net/uplink/phys_port_name", "p0");
  rig.board.sysfs.write("class/net/representor/phys_port_name", "pf0vf0");
  read();
  for (const char* name : {"uplink", "subfunction", "representor", "guest", "mlx5_0"}) moved[name] = {400, 400};
  EXPECT_THAT(read(), ElementsAre(testing::Pair("net", ElementsAre(400, 400))));
}

TEST_F(OwnCounters, AddTheVirtualFunctionsToAnUplinkThatLacksThem) {
  rig.board.sysfs.link(pci::sysfs_path(card) + "/driver", "../../../bus/pci/drivers/ice");
  provide("net", "uplink", card);
  provide("net", "representor", card);
  provide("net", "guest", add_virtual_function());
  rig.board.sysfs.write("class/net/representor/phys_port_name", "pf0vf0");
  read();
  for (const char* name : {"uplink", "representor", "guest"}) moved[name] = {400, 400};
  EXPECT_THAT(read().at("net"), ElementsAre(800, 800));
}

TEST_F(OwnCounters, TakeADipForNoRestartAndNoStepAboveTheLink) {
  // A dip that passes, one that lasts, and a step of 100 GB on a link of 16 GB/s.
  EXPECT_THAT(totals_after({3e9, 3e9 - 5, 3e9 + 10, 2e9, 2e9, 2e9, 2e9 + 10, 103e9}),
              ElementsAre(0, 0, 10, -1, -1, 10, 20, 20));
}

TEST_F(OwnCounters, LeaveOutTheBytesOfTheTimeThatTheyLeaveOut) {
  provide("net", "eth0", card);
  provide("infiniband", "mlx5_0", card);
  for (int second = 0; second <= 10; ++second) {
    moved = {{"eth0", {second < 4 ? 5e9 : 0, second * 4.0}}, {"mlx5_0", {second * 1e9, 0}}};
    read();
  }
  EXPECT_EQ(rig.snapshot().devices.at(0).left_out, 3s);
  EXPECT_EQ(rig.snapshot().devices.at(0).bytes[kToDevice], 7e9);
}

TEST_F(OwnCounters, GetWhatOneOfTwoInterfacesMovedWhileItWasAway) {
  for (const char* name : {"eth0", "eth1"}) provide("net", name, card);
  read();
  rig.board.sysfs.remove("class/net/eth1");
  moved = {{"eth0", {100, 0}}, {"eth1", {5000, 0}}};
  EXPECT_EQ(read().at("net")[kToDevice], 100);
  provide("net", "eth1", card);
  EXPECT_EQ(read().at("net")[kToDevice], 5100);
  EXPECT_EQ(rig.snapshot().devices.at(0).bytes_per_second[kToDevice], std::nullopt)
      << "they are not of the last second";
}

TEST_F(OwnCounters, CountRemoteDisksPlanesAndStackedInterfacesOnce) {
  for (const char* name : {"mlx5_0", "smi0"}) provide("infiniband", name, card);
  provide("block", "sdb", card);
  provide("net", "stacked", card);
  rig.board.sysfs.write("class/net/stacked/ifindex", "7");
  rig.board.sysfs.write("class/net/stacked/iflink", "2");
  read();
  for (const char* name : {"mlx5_0", "smi0", "sdb", "stacked"}) moved[name] = {5120, 5120};
  EXPECT_THAT(read(), ElementsAre(testing::Pair("rdma", ElementsAre(5120, 5120))));
}

TEST_F(OwnCounters, KnowThePollarasNames) {
  rig.board.sysfs.link("class/infiniband/ionic_0", "../../devices/0000:21:00.0/infiniband/ionic_0");
  for (const char* count : {"1000", "1300"}) {
    for (const char* name : {"tx_rdma_ucast", "tx_rdma_mcast", "rx_rdma_ucast", "rx_rdma_mcast"})
      rig.board.sysfs.write(fmt::format("class/infiniband/ionic_0/ports/1/hw_counters/{}_bytes", name), count);
    read();
  }
  EXPECT_THAT(read().at("rdma"), ElementsAre(600, 600));
}

TEST_F(OwnCounters, AreShownUnderTheirPortAndFoundByClassOrPath) {
  provide("block", "sda", card);
  read();
  moved["sda"] = {0, 512e6};
  read();
  const analysis::PortStatus port = rig.status("0000:20:02.0");
  EXPECT_EQ(port.directions[kFromDevice].bytes_per_second, 0);
  ASSERT_EQ(port.device_rows.size(), 1);
  EXPECT_EQ(port.device_rows.front().directions[kToDevice].bytes_per_second, 0);
  EXPECT_EQ(port.device_rows.front().directions[kFromDevice].bytes_per_second, 512e6);
  for (const char* name : {"network", "/dev/sda", "/dev/sda12"})
    EXPECT_TRUE((analysis::Filter{{name}, {}}.matches(port.names))) << name;
  for (const char* name : {"gpu", "/dev/sdaa", "/dev/sd", "sda1"})
    EXPECT_FALSE((analysis::Filter{{name}, {}}.matches(port.names))) << name;
}

TEST(DevicePoller, KeepsTheTotalsOfADriveThatIsPluggedInAgain) {
  static const auto rig = std::make_shared<Rig>(ice_lake());
  rig->add_stack(stack(0, 1), "20");
  const pci::Address drive = rig->add_card("20:02.0", kDrive);
  double count = 0;
  rig->board.add_class_device(drive, "block", "nvme0n1", [&](Direction) { return count; });
  devices::Poller poller({rig, &rig->board.sysfs}, rig->clock);
  const auto read = [&](double bytes) {
    count = bytes;
    rig->stall(1s);
    poller.follow(rig->survey().ports);
    poller.poll();
    poller.wait_for_round();
    return poller.traffic();
  };
  read(0);
  read(1024e6);
  rig->board.unplug(drive);
  EXPECT_THAT(read(0), IsEmpty());
  rig->board.plug(address("20:02.0"), drive, kDrive);
  read(0);
  read(0);
  EXPECT_THAT(read(512).at(0).bytes, testing::Each(1024e6 + 512));
}

TEST(DevicePoller, ReadsTheOtherDevicesWhileOneHangs) {
  static const SteadyClock clock;
  const auto rig = std::make_shared<Rig>(ice_lake());
  rig->add_stack(stack(0, 1), "20");
  std::promise<void> recovery;
  const pci::Address sick = rig->add_card("20:02.0", kNic);
  const pci::Address healthy = rig->add_card("20:03.0", kNic);
  rig->board.add_class_device(sick, "infiniband", "mlx5_0", [recovered = recovery.get_future().share()](Direction) {
    recovered.wait();
    return 4.0;
  });
  rig->board.add_class_device(healthy, "net", "eth0", [](Direction) { return 1.0; });
  devices::Poller poller({rig, &rig->board.sysfs}, clock);
  poller.follow(rig->survey().ports);
  for (int round = 0; round < 2; ++round) {
    poller.poll();
    poller.wait_for_round();
    EXPECT_THAT(poller.traffic(), ElementsAre(testing::Field(&DeviceTraffic::address, healthy)));
  }
  recovery.set_value();
  while (poller.traffic().size() < 2) std::this_thread::yield();
  EXPECT_EQ(poller.traffic().front().address, sick);
}

}  // namespace
}  // namespace pciemon::test
