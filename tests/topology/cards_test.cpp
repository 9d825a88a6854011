// Which card it is, what it is for, and the faults that name it.

#include <random>

#include "analysis/link_faults.h"
#include "record/capture.h"

#include "runtime/environment.h"
#include "support/rig.h"

namespace pciemon::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

sim::Processor without_counters() { return {.units = {}}; }

void bind(Rig& rig, pci::Address device, const std::string& driver) {
  rig.board.sysfs.link(pci::sysfs_path(device) + "/driver", "../drivers/" + driver);
}

void label(Rig& rig, pci::Address drive, const std::string& name, const std::string& serial) {
  rig.board.set(drive, "nvme/" + name + "/model", "EXAMPLE 3.84TB");
  rig.board.set(drive, "nvme/" + name + "/serial", serial);
  rig.board.add_class_device(drive, "block", name + "n1", [](Direction) { return 0.0; });
  bind(rig, drive, "nvme");
}

std::vector<std::string> faults_of(Rig& rig) {
  rig.survey();
  rig.run(1s);
  std::vector<std::string> texts;
  for (const Fault& fault : analysis::present_faults(rig.snapshot())) texts.push_back(summary_of(fault.in_full()));
  return texts;
}

// Eight bays, four of them behind a switch. Each holds the drive with that number, or none.
using Bays = std::array<std::optional<int>, 8>;

struct Chassis {
  bool shows_serials = false;
  bool numbers_slots = false;

  // The firmware numbers the buses as it finds them, and the kernel names the drives in any order.
  std::vector<KnownDevice> boot(const Bays& bays, const std::vector<KnownDevice>& known, std::mt19937& random) {
    Rig rig(without_counters());
    rig.surveyor().recall_devices_with([&] { return known; });
    std::array<int, 8> names{0, 1, 2, 3, 4, 5, 6, 7};
    std::ranges::shuffle(names, random);
    std::uint8_t bus = 0x40;
    const auto next = [&] { return pci::Address{{0, ++bus}, 0, 0}; };
    const auto fill = [&](pci::Address port, std::size_t bay) {
      if (!bays.at(bay)) return;
      const pci::Address drive = next();
      rig.board.plug(port, drive, kDrive);
      label(rig, drive, fmt::format("nvme{}", names.at(bay)), shows_serials ? fmt::format("S{}", *bays.at(bay)) : "");
      if (numbers_slots)
        rig.board.sysfs.write(fmt::format("bus/pci/slots/{}/address", bay + 1), to_string(drive.bus) + ":00");
      bay_of_path[fmt::format("0000:40:{}0{}.0/00.0", bay < 4 ? "" : "05.0/00.0/", bay + 1)] = bay;
    };
    for (std::uint8_t bay = 0; bay <= 4; ++bay) {
      const pci::Address port{{0, 0x40}, static_cast<std::uint8_t>(bay + 1), 0};
      rig.board.add(port, sim::bridge(4, 4));
      if (bay < 4) fill(port, bay);
    }
    const pci::Address upstream = next();
    const pci::Bus inner = next().bus;
    rig.board.plug(address("40:05.0"), upstream, sim::bridge(4, 16));
    for (std::uint8_t bay = 4; bay < 8; ++bay) {
      const pci::Address port{inner, static_cast<std::uint8_t>(bay + 1), 0};
      rig.board.plug(upstream, port, sim::bridge(4, 4));
      fill(port, bay);
    }
    return rig.survey().known_devices;
  }

  std::map<std::string, std::size_t> bay_of_path{};
};

TEST(MissingCard, IsAlwaysTheOneThatWentOrTheReportSaysThatItCannotTell) {
  int certain_reports = 0;
  for (unsigned seed = 0; seed < 400; ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    std::mt19937 random(seed);
    Chassis chassis{seed % 2 == 0, seed % 4 < 2};
    Bays before;
    for (int bay = 0; bay < 8; ++bay)
      before.at(static_cast<std::size_t>(bay)) = random() % 4 > 0 ? std::optional(bay) : std::nullopt;
    const auto known = chassis.boot(before, {}, random);

    Bays after = before;
    const std::size_t emptied = random() % 8;
    const bool is_replaced = random() % 4 == 0;
    after.at(emptied) = is_replaced ? std::optional(99) : std::nullopt;
    const bool are_moved = !is_replaced && random() % 2 == 0;
    if (are_moved) std::swap(after.at(random() % 8), after.at(random() % 8));
    auto missing = chassis.boot(after, known, random);
    std::erase_if(missing, [](const KnownDevice& device) { return !device.is_missing; });

    ASSERT_EQ(missing.size(), before.at(emptied) && !is_replaced ? 1 : 0);
    if (missing.empty()) continue;
    const bool says_that_it_cannot_tell =
        missing.front().how_it_went().find("nothing tells which") != std::string::npos;
    EXPECT_FALSE(chassis.shows_serials && says_that_it_cannot_tell);
    if (!says_that_it_cannot_tell || !are_moved) {
      EXPECT_EQ(chassis.bay_of_path.at(missing.front().path), emptied);
    }
    if (chassis.shows_serials) {
      EXPECT_EQ(missing.front().serial, fmt::format("S{}", emptied));
    }
    certain_reports += says_that_it_cannot_tell ? 0 : 1;
  }
  EXPECT_GT(certain_reports, 100);
}

class TwoDrives : public testing::Test {
 protected:
  TwoDrives() {
    label(rig, first, "nvme0", "DEAD");
    label(rig, second, "nvme1", "GOOD");
    EXPECT_THAT(faults_of(rig), IsEmpty());
  }

  void unbind(pci::Address drive, const std::string& name) {
    for (const char* below : {"/driver", "/nvme"}) rig.board.sysfs.remove(pci::sysfs_path(drive) + below);
    rig.board.sysfs.remove("block/" + name + "n1");
  }

  Rig rig{without_counters()};
  pci::Address first = rig.add_card("20:02.0", kDrive);
  pci::Address second = rig.add_card("40:02.0", kDrive);
};

TEST_F(TwoDrives, TheOneThatVanishedIsNotConfusedWithTheOneThatHasItsName) {
  unbind(first, "nvme0");
  unbind(second, "nvme1");
  rig.board.unplug(first);
  label(rig, second, "nvme0", "GOOD");
  EXPECT_THAT(
      faults_of(rig),
      ElementsAre(
          "the former nvme0 (0000:21:00.0, EXAMPLE 3.84TB, serial DEAD): it has vanished from port 0000:20:02.0"));
}

TEST_F(TwoDrives, OneThatLosesItsDriverIsAFaultUnlessItIsHandedOver) {
  unbind(first, "nvme0");
  unbind(second, "nvme1");
  bind(rig, second, "vfio-pci");
  EXPECT_THAT(faults_of(rig),
              ElementsAre("nvme0 (0000:21:00.0, EXAMPLE 3.84TB, serial DEAD): it has lost its driver, nvme"));
  EXPECT_THAT(rig.scrape(), HasSubstr(R"(kind="abandoned")"));

  unbind(second, "nvme1");  // its guest has ended
  label(rig, first, "nvme0", "DEAD");
  EXPECT_THAT(faults_of(rig), IsEmpty());
}

TEST_F(TwoDrives, ASerialNumberThatIsOnlyRememberedNamesNoneWithCertainty) {
  unbind(first, "nvme0");
  unbind(second, "nvme1");
  bind(rig, first, "vfio-pci");
  rig.board.unplug(second);
  EXPECT_THAT(faults_of(rig), ElementsAre(HasSubstr("nothing tells which")));
}

TEST(CountingSwitchedOff, LosesNoDeviceOfTheChipset) {
  Rig rig(sim::make_demo_server);
  rig.survey();
  rig.topology_settings.counts_in_the_cpu = false;
  const Machine& machine = rig.survey();
  EXPECT_THAT(analysis::missing_devices(machine), IsEmpty());
  EXPECT_THAT(machine.mapping_problems, IsEmpty());
}

TEST(Replacement, WithFewerFunctionsEndsTheFault) {
  Rig rig(without_counters());
  const pci::Address first = rig.add_card("20:02.0", kNic);
  const pci::Address second{first.bus, 0, 1};
  rig.board.plug(address("20:02.0"), second, kNic);
  EXPECT_THAT(faults_of(rig), IsEmpty());
  rig.board.unplug(second);
  EXPECT_THAT(faults_of(rig), ElementsAre(HasSubstr("vanished")));
  rig.board.set(first, "device", "0x1593");
  EXPECT_THAT(faults_of(rig), IsEmpty());
}

TEST_F(TwoDrives, OneThatItsDriverHasGivenUpIsDead) {
  rig.board.set(first, "nvme/nvme0/state", "dead");
  EXPECT_THAT(faults_of(rig), ElementsAre(testing::EndsWith("serial DEAD): its controller is dead")));
}

TEST_F(TwoDrives, ALowSpeedIsAFaultWithoutLoadUnlessTheSlotIsMeantToHaveIt) {
  rig.board.train(first, 3, 4);
  EXPECT_THAT(faults_of(rig),
              ElementsAre(testing::EndsWith("DEAD): its link runs at Gen3 x4, and should run at Gen4 x4")));
  rig.topology_settings.ports[address("20:02.0")].gigatransfers = 8;
  EXPECT_THAT(faults_of(rig), IsEmpty());
}

TEST_F(TwoDrives, AReadThatFailsOnceCostsNoDevice) {
  rig.board.sysfs.remove(pci::sysfs_path(first) + "/vendor");
  rig.board.sysfs.remove(pci::sysfs_path(first) + "/class");
  rig.survey();
  rig.board.set(first, "vendor", "0x144d");
  rig.board.set(first, "class", "0x010802");
  EXPECT_THAT(faults_of(rig), IsEmpty());
}

TEST_F(TwoDrives, ACaptureHoldsNoSerialNumber) {
  const pci::Address nic = rig.add_card("60:02.0", kNic);
  using std::string_literals::operator""s;
  rig.board.set(nic, "vpd", "\x82\x03\x00NIC\x90\x0e\x00PN\x02P1SN\x06MT2231x"s);
  rig.board.add_class_device(nic, "infiniband", "mlx5_0", [](Direction) { return 0.0; });
  rig.board.sysfs.write("class/infiniband/mlx5_0/sys_image_guid", "b8ce:f603:0012:3456");
  const Machine& machine = rig.survey();
  EXPECT_EQ(machine.known_devices.back().serial, "MT2231");

  const Environment environment = simulated_environment({std::shared_ptr<void>(), rig.server.get()});
  const std::string capture = record::take_capture(
      rig.board.sysfs, rig.board.procfs, std::bind_front(&Environment::port_finder, &environment), true, machine);
  for (const char* secret : {"DEAD", "GOOD", "MT2231", "b8ce"}) EXPECT_THAT(capture, Not(HasSubstr(secret)));
}

TEST(Role, IsNotThePciClass) {
  Rig rig(without_counters());
  rig.add_card("20:02.0", {0x1002, 0x74a1, 0x120000, 5, 16});
  const pci::Address manager = rig.add_card("40:02.0", {0x15b3, 0x1021, 0x020700, 3, 2});
  rig.add_card("60:02.0", {0x15b3, 0x1021, 0x020700, 5, 16});
  rig.board.set(manager, "vpd", "ConnectX7 mezz SMDL=SW_MNG");
  rig.survey();
  EXPECT_EQ(rig.port("0000:20:02.0").device_class(), pci::DeviceClass::kGpu);
  EXPECT_EQ(rig.port("0000:40:02.0").device_class(), pci::DeviceClass::kManagement);
  EXPECT_EQ(rig.port("0000:60:02.0").device_class(), pci::DeviceClass::kNetwork);
}

TEST(Slot, ThatFitsTwoRootPortsIsTakenFromThePortsOrNotAtAll) {
  for (const auto& [numbers, slots] : {std::pair{std::array{"1", "2"}, "1 2"}, {{"1", "1"}, " "}, {{"", ""}, " "}}) {
    Rig rig(without_counters());
    rig.board.sysfs.write("bus/pci/slots/1/address", "0000:80:03");
    for (const char* port : {"80:03.1", "80:03.2"}) {
      rig.add_card(port, kNic);
      rig.board.set(address(port), "firmware_node/sun", numbers.at(address(port).function - 1U));
    }
    const Machine& machine = rig.survey();
    EXPECT_EQ(machine.known_devices.at(0).slot + " " + machine.known_devices.at(1).slot, slots);
  }
}

TEST(LinkErrors, CountOnceHoweverManyFunctionsLogThem) {
  Rig rig(without_counters());
  const pci::Address gpu = rig.add_card("20:02.0", kGpu);
  rig.board.plug(address("20:02.0"), {gpu.bus, 0, 1}, {0x10de, 0x1aeb, 0x040300, 5, 16});
  for (const pci::Address function : {gpu, {gpu.bus, 0, 1}}) rig.board.set_errors(function, 3);
  EXPECT_EQ(rig.survey().ports.back().links.at(0).lower_errors.totals().at(0), 3);
}

class Guest : public testing::Test {
 protected:
  Guest() {
    rig.board.sysfs.write("devices/system/cpu/modalias", "cpu:type:x86,ven0000fam0006mod008F:feature:,0000,009F");
  }

  Rig rig{without_counters()};
};

TEST_F(Guest, MustKeepItsGpusRdmaAdaptersAndLocalDrivesAndNothingThatIsDetachable) {
  const std::vector<std::pair<sim::Card, bool>> cards{{kGpu, true},
                                                      {{0x1d0f, 0xefa2, 0x020000, 5, 8}, true},
                                                      {{0x1d0f, 0xcd01, 0x010802, 4, 4}, true},
                                                      {{0x1d0f, 0xec20, 0x020000, 5, 8}, false},
                                                      {{0x1d0f, 0x8061, 0x010802, 4, 4}, false},
                                                      {{0x1af4, 0x1042, 0x010000, 4, 4}, false}};
  for (const auto& [card, must_stay] : cards) {
    const pci::Address device = rig.add_card("20:02.0", card);
    rig.surveyor().recall_devices_with([] { return std::vector<KnownDevice>{}; });
    rig.survey();
    rig.surveyor().recall_devices_with([] { return std::nullopt; });
    rig.board.unplug(device);
    EXPECT_EQ(faults_of(rig).size(), must_stay ? 1 : 0) << std::hex << card.device_id;
  }
}

TEST_F(Guest, HoldsAGpuAgainstItsSiblings) {
  for (const auto& [at, lanes] : {std::pair{"0001:00:00.0", "16"}, {"0002:00:00.0", "8"}}) {
    rig.board.add(address(at), kGpu);
    rig.board.set(address(at), "current_link_speed", "32.0 GT/s PCIe");
    rig.board.set(address(at), "current_link_width", lanes);
  }
  EXPECT_THAT(faults_of(rig),
              ElementsAre(testing::AllOf(HasSubstr("0002:00:00.0"), HasSubstr("should run at Gen5 x16"))));
}

}  // namespace
}  // namespace pciemon::test
