#include "pci/link.h"

#include <fmt/format.h>

#include "analysis/link_faults.h"
#include "support/rig.h"

namespace pciemon::test {
namespace {

using analysis::is_narrowed;
using testing::HasSubstr;
using testing::Not;

TEST(LinkMode, LineRatesOfGen1ToGen6) {
  const std::vector<std::pair<const char*, double>> x16{{"2.5 GT/s PCIe", 4.000e9},  {"5 GT/s", 8.000e9},
                                                        {"8.0 GT/s PCIe", 15.754e9}, {"16.0 GT/s PCIe", 31.508e9},
                                                        {"32 GT/s", 63.015e9},       {"64.0 GT/s PCIe", 128e9}};
  for (const auto& [text, rate] : x16)
    EXPECT_NEAR((pci::LinkMode{pci::parse_link_speed(text), 16}.line_rate().value()), rate, 1e6);
  for (const char* bad : {"Unknown", "Unknown speed", "", "16", "7 GT/s", "nan GT/s"})
    EXPECT_FALSE(pci::parse_link_speed(bad)) << bad;
}

class Links : public testing::Test {
 protected:
  Links() { rig.add_stack(stack(1, 2), "b0", 1); }
  const Port& port() {
    rig.survey();
    return rig.port("0000:b0:01.0");
  }
  // A Gen5 x16 switch, with a card on each downstream port.
  void add_switch(const std::vector<sim::Card>& cards) {
    rig.add_card("b0:01.0", sim::bridge(5, 16));
    for (std::size_t i = 0; i < cards.size(); ++i) {
      const pci::Address downstream = address(fmt::format("b2:{:02x}.0", i));
      rig.board.plug(card, downstream, sim::bridge(5, 16));
      rig.board.plug(downstream, address(fmt::format("{:02x}:00.0", 0xb3 + i)), cards[i]);
    }
  }

  Rig rig{with_registers(0x8f, 3)};
  pci::Address card = address("b1:00.0");
};

TEST_F(Links, AGen5CardInAGen4SlotIsHealthy) {
  rig.board.add(address("b0:01.0"), sim::bridge(4, 16));
  rig.board.plug(address("b0:01.0"), card, kGpu);
  const pci::Link& link = port().links.at(0);
  EXPECT_FALSE(link.slowed());
  EXPECT_FALSE(is_narrowed(link));
  rig.run(1s);
  EXPECT_THAT(rig.scrape(), HasSubstr(R"(upstream_max="Gen4 x16",device_max="Gen5 x16")"));
}

TEST_F(Links, OnlyFunctionZeroSpeaksForADevice) {
  rig.add_card("b0:01.0", {0x11f8, 0x4128, 0x058000, 4, 2});
  rig.board.plug(address("b0:01.0"), address("b1:00.1"), {0x11f8, 0x4128, 0x058000, 4, 16});
  rig.board.train(card, 4, 2);
  EXPECT_EQ(port().links.size(), 1U);
  EXPECT_FALSE(is_narrowed(port().links[0]));
}

TEST_F(Links, AStaleIdleSpeedCannotPushUtilizationPast100Percent) {
  rig.board.train(rig.add_card("b0:01.0", kGpu), 1, 16);
  EXPECT_NEAR(port().capacity().value(), 63.015e9, 1e6);
  EXPECT_EQ(port().line_rate(), 4e9);
  rig.counters.set_traffic(Rig::drive_wire(0), kDmaRead, {.bytes_per_second = 50e9});
  rig.run(1s);
  EXPECT_NEAR(rig.traffic("0000:b0:01.0").utilization[kToDevice].recent_peak.value(), 50 / 63.015, 1e-4);
}

TEST_F(Links, TheSlowestHopIsOneThatAllTrafficCrosses) {
  add_switch({kDrive});
  EXPECT_EQ(pci::slowest_hop(port().links)->lower, address("b3:00.0"));
  add_switch({kDrive, kGpu});
  EXPECT_EQ(pci::slowest_hop(port().links)->lower, card);
}

TEST_F(Links, ASlowUplinkIsNamedAndTheSwitchIsOversubscribed) {
  add_switch({kGpu, kGpu});
  EXPECT_EQ(pci::oversubscription(port().links, 0), 2);
  rig.board.train(card, 3, 8);
  const auto& links = port().links;
  ASSERT_EQ(links.size(), 3U);
  EXPECT_TRUE(links[0].slowed() && is_narrowed(links[0]));
  EXPECT_FALSE(links[1].slowed() || is_narrowed(links[1]));
  EXPECT_EQ(pci::oversubscription(links, 0), 4);
  EXPECT_EQ(pci::oversubscription(links, 1), std::nullopt);
}

// Counts the reads that would resume a device.
class WatchedTree final : public FileTree {
 public:
  explicit WatchedTree(const FileTree& tree) : tree_(tree) {}
  std::optional<std::string> read(const std::string& path) const override {
    if (path.find("_link_") != std::string::npos) waking_reads.push_back(path);
    return tree_.read(path);
  }
  std::optional<std::uint32_t> read_dword(const std::string& path, unsigned offset) const override {
    return tree_.read_dword(path, offset);
  }
  std::vector<std::string> list(const std::string& path) const override { return tree_.list(path); }
  std::optional<std::string> link_target(const std::string& path) const override { return tree_.link_target(path); }

  mutable std::vector<std::string> waking_reads;

 private:
  const FileTree& tree_;
};

TEST_F(Links, ASleepingDeviceIsLeftAsleepAndKeepsItsCapacity) {
  rig.board.train(rig.add_card("b0:01.0", kGpu), 5, 4);
  const WatchedTree sysfs(rig.board.sysfs);
  topology::Surveyor surveyor(sysfs, rig.board.procfs,
                              iio::make_port_finder(sysfs, iio::live_prober(sysfs, rig.counters, 1)));
  const auto awake = surveyor.survey({});
  ASSERT_THAT(sysfs.waking_reads, testing::Contains(HasSubstr("b1:00.0")));
  sysfs.waking_reads.clear();
  rig.board.set(card, "power/runtime_status", "suspended");
  surveyor.survey({});
  EXPECT_THAT(sysfs.waking_reads, testing::Each(Not(HasSubstr("b1:00.0"))));
  sysfs.waking_reads.clear();
  rig.board.set(address("b0:01.0"), "power/runtime_status", "suspended");
  const auto asleep = surveyor.survey({});
  EXPECT_THAT(sysfs.waking_reads, testing::IsEmpty());
  EXPECT_EQ(asleep->ports.at(0).capacity(), awake->ports.at(0).capacity());
  EXPECT_EQ(asleep->ports.at(0).links.at(0).current, pci::LinkMode{});
}

TEST_F(Links, ACardIsAwakeWhileAnyFunctionIsAndHasEachErrorOnce) {
  rig.add_card("b0:01.0", kNic);
  rig.board.plug(address("b0:01.0"), address("b1:00.1"), kNic);
  rig.board.set(card, "power/runtime_status", "suspended");
  rig.board.set_errors(card, 2);
  rig.board.set_errors(address("b1:00.1"), 57);
  const pci::Link& link = port().links.at(0);
  EXPECT_EQ(link.current, (pci::LinkMode{16, 8}));
  EXPECT_EQ(link.current, link.possible());
  EXPECT_EQ(link.lower_errors.totals()[0], 57U);
}

TEST_F(Links, ErrorsShowAtTheEndThatSawThemAndOnlyWhereTheKernelCounts) {
  rig.add_card("b0:01.0", kDrive);
  rig.run(1s);
  EXPECT_THAT(rig.scrape(), Not(HasSubstr("pciemon_link_errors_total")));
  rig.board.set(address("b0:01.0"), "aer_dev_correctable", "Receiver Error 9\nBad TLP 4\nTOTAL_ERR_COR 11\n");
  rig.board.set_errors(card, 0);
  rig.survey();
  rig.run(1s);
  EXPECT_THAT(rig.scrape(), HasSubstr(R"(address="0000:b1:00.0",end="upstream",severity="correctable"} 11)"));
  EXPECT_THAT(rig.scrape(), HasSubstr(R"(address="0000:b1:00.0",end="device",severity="correctable"} 0)"));
}

}  // namespace
}  // namespace pciemon::test
