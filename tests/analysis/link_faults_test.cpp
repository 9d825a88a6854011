#include "analysis/link_faults.h"

#include <fmt/format.h>

#include "analysis/status.h"
#include "config/config.h"
#include "support/rig.h"
#include "topology/known_devices.h"
#include "views/topology_report.h"

namespace pciemon::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class LinkHealth : public testing::Test {
 protected:
  static constexpr sim::Card kSwitchPort{0x1000, 0xc030, 0x060400, 5, 16};
  static constexpr sim::Card kSwitchManagement{0x1000, 0x00b2, 0x010700, 5, 16};

  LinkHealth() { rig.add_stack(stack(1, 2), "b0", 1); }

  const Port& port() {
    rig.survey();
    return rig.port("0000:b0:01.0");
  }
  std::vector<std::string> faults() {
    rig.survey();
    rig.run(2s);
    std::vector<std::string> texts;
    for (const Fault& fault : analysis::all_faults(rig.snapshot())) texts.push_back(summary_of(fault.problem));
    return texts;
  }
  // The cards get the addresses b3:00.0 and onward.
  void add_switch(const sim::Card& uplink, const sim::Card& downstream, const std::vector<sim::Card>& cards) {
    rig.add_card("b0:01.0", uplink);
    for (std::size_t i = 0; i < cards.size(); ++i) {
      const pci::Address at = address(fmt::format("b2:{:02x}.0", i));
      rig.board.plug(card, at, downstream);
      rig.board.plug(at, address(fmt::format("{:02x}:00.0", 0xb3 + i)), cards[i]);
    }
  }
  void load(double bytes_per_second) {
    rig.counters.set_traffic(Rig::drive_wire(0), kDmaWrite, {.bytes_per_second = bytes_per_second});
  }
  void configure(const char* text) { rig.topology_settings = config::parse_config(text, "f").topology; }
  void name_card(const char* file) {
    rig.board.set(card, file, "");
    rig.board.sysfs.write("bus/pci/slots/4/address", "0000:b1:00");
  }

  Rig rig{with_registers(0x8f, 3)};
  pci::Address root = address("b0:01.0");
  pci::Address card = address("b1:00.0");
};

TEST_F(LinkHealth, ADeviceThatFellOffTheBusIsNamedWithItsSlot) {
  rig.add_card("b0:01.0", kGpu);
  name_card("drm/card0/uevent");
  EXPECT_THAT(faults(), IsEmpty());
  rig.board.set(card, "current_link_width", "63");
  EXPECT_THAT(faults(), ElementsAre("card0 in slot 4 (0000:b1:00.0): it no longer answers"));
  rig.board.set(root, "current_link_width", "0");
  EXPECT_THAT(faults(), ElementsAre("card0 in slot 4 (0000:b1:00.0): its link is down"));
  EXPECT_THAT(rig.scrape(),
              HasSubstr(R"(pciemon_link_fault{port="0000:b0:01.0",address="0000:b1:00.0",kind="down"} 1)"));
  EXPECT_EQ(port().capacity(), std::nullopt);
}

TEST_F(LinkHealth, D3coldIsAFaultOnlyIfNobodySuspendedTheDevice) {
  rig.add_card("b0:01.0", kDrive);
  rig.board.set(root, "current_link_width", "0");
  rig.board.set(card, "power_state", "D3cold");
  rig.board.set(card, "power/runtime_status", "suspended");
  EXPECT_THAT(faults(), IsEmpty());
  rig.board.set(card, "power/runtime_status", "active");
  EXPECT_THAT(faults(), ElementsAre(HasSubstr("its link is down")));
}

TEST_F(LinkHealth, ADeadSwitchIsOneFault) {
  add_switch(kSwitchPort, kSwitchPort, {kGpu, kDrive});
  for (const char* function : {"b1:00.0", "b2:00.0", "b2:01.0", "b3:00.0", "b4:00.0"})
    rig.board.set(address(function), "current_link_width", "63");
  EXPECT_THAT(faults(), ElementsAre(testing::StartsWith("the switch of ")));
}

TEST_F(LinkHealth, ALinkInsideAChipLimitsNothing) {
  add_switch({0x8086, 0x37c0, 0x060400, 3, 8}, {0x8086, 0x37c5, 0x060400, 1, 1}, {{0x8086, 0x37d2, 0x020000, 1, 1}});
  load(2e9);
  EXPECT_THAT(faults(), IsEmpty());
  EXPECT_NEAR(port().capacity().value(), 7877e6, 1e6);
  EXPECT_FALSE(port().has_switch());
  EXPECT_THAT(rig.scrape(), Not(HasSubstr(R"(pciemon_link_lanes{port="0000:b0:01.0",address="0000:b3:00.0"})")));
}

TEST_F(LinkHealth, APortOnTheDieHasNoCapacityAndDropsNoCount) {
  rig.board.add(root, {0x8086, 0x18d1, 0x060400, 1, 1});
  rig.board.plug(root, card, {0x8086, 0x188c, 0x020000, 1, 1});
  load(3e9);
  EXPECT_THAT(faults(), IsEmpty());
  EXPECT_EQ(port().capacity(), std::nullopt);
  EXPECT_NEAR(rig.flow("0000:b0:01.0", kDmaWrite).bytes_per_second.value(), 3e9, 1e6);
}

TEST_F(LinkHealth, AnOnboardControllerMayBeWiredNarrowButMayNotLoseLanes) {
  rig.board.train(rig.add_card("b0:01.0", kNic), 4, 4);
  rig.board.set(card, "label", "Slot 2");
  EXPECT_THAT(faults(), ElementsAre(HasSubstr("runs at Gen4 x4, and should run at Gen4 x8")));
  rig.board.set(card, "label", "NIC1");
  EXPECT_THAT(faults(), IsEmpty());
  rig.board.train(card, 4, 1);
  EXPECT_THAT(faults(), ElementsAre(HasSubstr("runs at Gen4 x1, and should run at Gen4 x4")));
}

TEST_F(LinkHealth, AConfiguredWidthIsQuietAndStillAlertsBelowIt) {
  rig.board.train(rig.add_card("b0:01.0", kGpu), 5, 8);
  name_card("drm/card0/uevent");
  for (const char* text :
       {"devices: [{id: '10de:2330', lanes: 8}]", "devices: [{id: 10DE, lanes: x8}]", "devices: [{slot: 4, lanes: 8}]",
        "devices: [{name: 'card*', lanes: 16}, {slot: 4, lanes: 8}]", "ports: {'b0:01.0': {lanes: 8}}"}) {
    configure(text);
    rig.board.train(card, 5, 8);
    EXPECT_THAT(faults(), IsEmpty()) << text;
    rig.board.train(card, 5, 4);
    EXPECT_THAT(faults(), ElementsAre(HasSubstr("should run at Gen5 x8"))) << text;
  }
  configure("devices: [{id: '10de:2330', slot: 5, lanes: 4}]");
  EXPECT_THAT(faults(), ElementsAre(HasSubstr("should run at Gen5 x16")));
}

TEST(DeviceSettings, AnEntryThatCannotWorkIsRefused) {
  for (const auto& [text, cause] : {std::pair{"devices: [{lanes: 8}]", "say which devices"},
                                    {"devices: [{slot: 3}]", "give these devices"},
                                    {"devices: [{id: nvidia, spare: true}]", "as 'lspci -n' prints them"},
                                    {"devices: [{id: '10de:2330:1', spare: true}]", "as 'lspci -n' prints them"},
                                    {"devices: [{slot: 3, lanes: 6}]", "a width of 1, 2, 4, 8 or 16"}}) {
    EXPECT_THAT(error_of([text = text] { config::parse_config(text, "f"); }), HasSubstr(cause));
  }
}

TEST_F(LinkHealth, ASwitchsManagementEndpointIsNoNeighbour) {
  add_switch(kSwitchPort, kSwitchPort, {kGpu, kSwitchManagement});
  rig.board.train(address("b3:00.0"), 1, 16);
  EXPECT_THAT(faults(), IsEmpty());
  load(3.3e9);
  EXPECT_THAT(faults(), ElementsAre(HasSubstr("(0000:b3:00.0): its link runs at Gen1 x16")));
  EXPECT_EQ(pci::oversubscription(port().links, 0), 1);
}

TEST_F(LinkHealth, AnIdleGpuMayDropLanesWithItsSpeedButNotAtFullSpeed) {
  const sim::Card on_package{0x1002, 0x1479, 0x060400, 4, 16};
  add_switch(on_package, on_package, {{0x1002, 0x73bf, 0x030000, 4, 16}});
  rig.board.train(card, 1, 1);
  EXPECT_THAT(faults(), IsEmpty());
  EXPECT_EQ(port().capacity(), std::nullopt) << "its working width has not been seen yet";
  rig.board.train(card, 4, 16);
  EXPECT_THAT(faults(), IsEmpty());
  rig.board.train(card, 1, 1);
  EXPECT_NEAR(port().capacity().value(), 31.508e9, 1e6);
  rig.board.train(card, 4, 8);
  EXPECT_THAT(faults(), ElementsAre(HasSubstr("runs at Gen4 x8")));
  rig.board.train(card, 1, 1);
  EXPECT_THAT(faults(), ElementsAre(HasSubstr("runs at Gen4 x8"))) << "resting does not heal it";
}

TEST_F(LinkHealth, WhatIsNotMeantToCarryPayloadIsNeverIdle) {
  const std::vector<std::vector<sim::Card>> cards{
      {{0x103c, 0x3306, 0x088000, 2, 1}, {0x102b, 0x0538, 0x030000, 2, 1}, {0x103c, 0x22f6, 0x0c0320, 2, 1}},  // iLO
      {{0x19e5, 0x1711, 0x030000, 1, 1}, {0x1234, 0x0001, 0xff0000, 1, 1}},  // iBMC, with a nameless function
      {{0x10de, 0x22a3, 0x068000, 4, 2}},                                    // NVSwitch
      {{0x11f8, 0x4128, 0x058000, 4, 2}},                                    // Switchtec
      {kSwitchManagement},
      {{0x8086, 0x0d93, 0x050210, 5, 8}}};  // CXL memory
  for (std::size_t i = 0; i < cards.size(); ++i) {
    const std::string at = fmt::format("0000:b0:{:02x}.0", i + 1);
    pci::Address function = rig.add_card(at, cards[i].front());
    while (++function.function < cards[i].size()) rig.board.plug(address(at), function, cards[i][function.function]);
    rig.survey();
    EXPECT_EQ(rig.port(at).busy_bytes_per_second, 0) << at;
  }
}

TEST_F(LinkHealth, AnUnknownMaximumGivesNoAdvice) {
  rig.add_card("b0:01.0", kDrive);
  rig.board.set(root, "max_link_speed", "Unknown");
  rig.board.set(root, "max_link_width", "0");
  EXPECT_THAT(views::topology_text(rig.survey(), false), Not(HasSubstr("could do")));
}

TEST_F(LinkHealth, ANetworkCardIsBusyByItsWireSpeed) {
  rig.add_card("b0:01.0", kNic);
  rig.board.plug(root, address("b1:00.1"), kNic);
  rig.board.set(card, "net/eth0/speed", "25000");
  rig.board.set(address("b1:00.1"), "net/eth1/operstate", "down");
  EXPECT_EQ(port().wire_bytes_per_second, 3.125e9);
  EXPECT_EQ(port().busy_bytes_per_second, 31.25e6);
  rig.board.set(card, "net/eth0/carrier", "0");
  for (int surveys_of_a_minute = 0; surveys_of_a_minute < 12; ++surveys_of_a_minute) rig.survey();
  EXPECT_EQ(port().wire_bytes_per_second, 0);
  EXPECT_NEAR(port().busy_bytes_per_second.value(), 157.5e6, 1e5);
}

TEST_F(LinkHealth, RemovingAFunctionTurnsNoOldErrorIntoANewOne) {
  rig.add_card("b0:01.0", kNic);
  const pci::Address second = address("b1:00.1");
  rig.board.plug(root, second, kNic);
  rig.board.set_errors(card, 500);
  rig.board.set_errors(second, 400);
  const auto errors = [&] { return port().links.at(0).lower_errors.totals()[0]; };
  EXPECT_EQ(errors(), 500U);
  rig.board.unplug(second);
  EXPECT_EQ(errors(), 500U);
  rig.board.plug(root, second, kNic);
  rig.board.set_errors(second, 3);
  EXPECT_EQ(errors(), 503U);
}

TEST_F(LinkHealth, APortAtTheLimitOfADegradedLinkIsFull) {
  rig.board.train(rig.add_card("b0:01.0", kDrive), 3, 4);
  load(3.8e9);
  faults();
  const auto status = rig.status("0000:b0:01.0");
  EXPECT_NEAR(status.directions[kFromDevice].utilization.value(), 0.96, 0.01);
  EXPECT_NEAR(rig.traffic("0000:b0:01.0").utilization[kFromDevice].recent_peak.value(), 0.96, 0.01);
}

TEST_F(LinkHealth, AGpuIsFullOnceItsLinkHasBeenSeenSlowUnderLoad) {
  rig.board.train(rig.add_card("b0:01.0", kGpu), 1, 16);
  load(3.8e9);
  faults();
  faults();
  EXPECT_NEAR(rig.traffic("0000:b0:01.0").utilization[kFromDevice].recent_peak.value(), 0.95, 0.01);
}

TEST_F(LinkHealth, AGpuThatWakesIsNotFull) {
  rig.board.train(rig.add_card("b0:01.0", kGpu), 1, 16);
  faults();
  load(3.8e9);
  rig.run(2s);
  EXPECT_NEAR(rig.traffic("0000:b0:01.0").utilization[kFromDevice].recent_peak.value(), 0.06, 0.01);
}

TEST(KnownDevices, TheOneThatLeftIsMissingAlthoughTheBusesAreRenumbered) {
  const auto gpu = [](const char* at, const char* slot) {
    return KnownDevice{"p", address(at), {0x10de, 0x2330}, pci::DeviceClass::kGpu, "", slot};
  };
  EXPECT_THAT(topology::find_successors({gpu("19:00.0", "1"), gpu("1a:00.0", "2")}, {gpu("19:00.0", "2")}),
              ElementsAre(std::nullopt, 0));
  KnownDevice newer_model = gpu("19:00.0", "");
  newer_model.id.second = 0x2335;
  EXPECT_THAT(topology::find_successors({gpu("19:00.0", "")}, {newer_model}), ElementsAre(0));
}

}  // namespace
}  // namespace pciemon::test
