// Whether a card's own count is all its traffic, on a host without counters.

#include <random>

#include "analysis/link_usage.h"
#include "support/working_cards.h"

namespace pciemon::test {
namespace {

using testing::HasSubstr;

struct Listing {
  const char* driver;
  sim::Card card;
  const char* counted;              // the subsystem of what counts its bytes
  std::vector<std::string> others;  // what else Linux lists below it, as SUBSYSTEM'S FOLDER/NAME
};

// What these drivers register, by their sources.
const std::vector<Listing> kOrdinaryCards{
    {"nvme",
     kDrive,
     "block",
     {"class/nvme/nvme0", "class/nvme-generic/ng0n1", "class/hwmon/hwmon1", "class/wakeup/wakeup9"}},
    {"mlx5_core",
     {0x15b3, 0x101d, 0x020000, 4, 16},
     "net",
     {"class/hwmon/hwmon2", "class/ptp/ptp0", "class/pps/pps0", "class/fwctl/fwctl0", "class/infiniband_verbs/uverbs0",
      "class/infiniband_mad/umad0", "bus/auxiliary/devices/mlx5_core.eth.0", "bus/auxiliary/devices/mlx5_core.rdma.0"}},
    {"ice",
     kNic,
     "net",
     {"class/ptp/ptp1", "class/gnss/gnss0", "class/hwmon/hwmon3", "bus/auxiliary/devices/ice.roce.0"}},
    {"i40e", kNic, "net", {"class/ptp/ptp2", "bus/auxiliary/devices/i40e.iwarp.0"}},
    {"igb", kNic, "net", {"class/ptp/ptp3", "class/i2c-dev/i2c-0", "bus/i2c/devices/i2c-0", "class/hwmon/hwmon4"}},
    {"bnxt_en",
     {0x14e4, 0x16d7, 0x020000, 3, 8},
     "net",
     {"class/ptp/ptp4", "class/hwmon/hwmon5", "bus/auxiliary/devices/bnxt_en.rdma.0"}},
    {"tg3",
     {0x14e4, 0x165f, 0x020000, 2, 1},
     "net",
     {"class/ptp/ptp5", "class/hwmon/hwmon6", "class/mdio_bus/tg3-100"}},
    {"mpt3sas",
     {0x1000, 0x00e6, 0x010700, 4, 8},
     "block",
     {"class/scsi_host/host0", "class/sas_phy/phy-0:0", "class/scsi_generic/sg0", "class/bsg/0:0:0:0",
      "class/enclosure/0:0:1:0", "bus/scsi/devices/0:0:0:0"}},
};

class CardsWithoutChannels : public testing::Test {
 protected:
  WorkingCard& add(const Listing& listing, const std::string& root_port = "20:02.0") {
    WorkingCard& card = server.add(root_port, listing.card, listing.counted);
    for (const std::string& other : listing.others) list_below(card, other);
    return card;
  }

  void list_below(const WorkingCard& card, const std::string& entry) {
    sysfs.link(entry, sysfs.link_target(pci::sysfs_path(card.address)).value() + "/" + entry);
  }

  void add_rdma(const WorkingCard& card, const std::string& name, const std::string& guid) {
    server.rig.board.add_class_device(card.address, "infiniband", name, [](Direction) { return 0.0; });
    sysfs.write("class/infiniband/" + name + "/ports/1/link_layer", "Ethernet");
    sysfs.write("class/infiniband/" + name + "/sys_image_guid", guid);
  }

  void watch() {
    server.start();
    server.work(8s);
  }

  // The alerts need both: a link that is meant to be busy, and time in which it was seen to be idle.
  [[nodiscard]] bool can_be_called_idle(const WorkingCard& card) const {
    const analysis::UsedLink used = analysis::used_links(server.rig.snapshot(), server.rig.port(card.port)).at(0);
    EXPECT_EQ(used.is_meant_to_be_busy, used.figure->watched > used.figure->busy);
    return used.is_meant_to_be_busy;
  }

  WorkingCards server{sim::Processor{.units = {}}};
  sim::Sysfs& sysfs = server.rig.board.sysfs;
};

TEST_F(CardsWithoutChannels, OrdinaryDrivesAndNetworkCardsAreWhole) {
  for (std::size_t i = 0; i < kOrdinaryCards.size(); ++i) add(kOrdinaryCards[i], fmt::format("{}0:02.0", i + 1));
  watch();
  for (std::size_t i = 0; i < kOrdinaryCards.size(); ++i)
    EXPECT_TRUE(can_be_called_idle(server.cards[i])) << kOrdinaryCards[i].driver;
}

TEST_F(CardsWithoutChannels, AnyCardWithAnUnknownWayToMoveDataIsNeverIdleAndCanStillBeBusy) {
  std::mt19937 random(1);
  constexpr int kCards = 100;
  for (int number = 1; number <= kCards; ++number) {
    WorkingCard& card =
        add(kOrdinaryCards.at(random() % kOrdinaryCards.size()), fmt::format("{:x}:10:02.0", 0x1000 + number));
    card.port = card.port.substr(5);
    const std::array<std::string, 5> folders{fmt::format("class/c{}", random()),
                                             fmt::format("bus/b{}/devices", random()), "class/uio", "class/misc",
                                             "class/scsi_tape"};
    list_below(card, fmt::format("{}/way{}", folders.at(random() % folders.size()), number));
    if (number % 2 == 0) server.claim(card, kToDevice, 400e6);
  }
  watch();
  for (int number = 1; const WorkingCard& card : server.cards) {
    EXPECT_FALSE(can_be_called_idle(card));
    const LinkFigure& figure = server.rig.figure(card.port);
    EXPECT_THAT(figure.why_none, HasSubstr(fmt::format("what moves through way{}", number)));
    EXPECT_EQ(figure.busy > 0s, number++ % 2 == 0);
  }
}

TEST_F(CardsWithoutChannels, AnUnknownWayOnAnotherFunctionCountsForTheWholeCard) {
  WorkingCard& card = add(kOrdinaryCards.at(2));
  const pci::Address sibling{card.address.bus, 0, 1};
  server.rig.board.plug(address("20:02.0"), sibling, {0x8086, 0x1234, 0x088000, 4, 8});
  sysfs.link("class/uio/uio0", sysfs.link_target(pci::sysfs_path(sibling)).value() + "/uio/uio0");
  watch();
  EXPECT_FALSE(can_be_called_idle(card));
}

TEST_F(CardsWithoutChannels, AnAcceleratorIsNeitherNamedNorJudgedByItsEthernetPorts) {
  WorkingCard& gaudi = add({"habanalabs", {0x1da3, 0x1020, 0x120000, 4, 16}, "net", {}});
  server.rig.board.set(gaudi.address, "net/net1/uevent", "");
  server.rig.board.set(gaudi.address, "accel/accel0/uevent", "");
  watch();
  EXPECT_FALSE(can_be_called_idle(gaudi));
  EXPECT_EQ(server.rig.port(gaudi.port).name, "accel0");
}

TEST_F(CardsWithoutChannels, ACardIsNotWholeWithItsInterfaceElsewhereOrWithTwoLinks) {
  WorkingCard& in_a_container = server.add("20:02.0", kNic, "");
  add_rdma(in_a_container, "mlx5_0", "0000:0000:0000:0001");
  WorkingCard& first_link = server.add("40:02.0", kOrdinaryCards.at(1).card, "net");
  WorkingCard& second_link = server.add("60:02.0", kOrdinaryCards.at(1).card, "");
  add_rdma(first_link, "mlx5_1", "0000:0000:0000:0002");
  add_rdma(second_link, "mlx5_2", "0000:0000:0000:0002");
  watch();
  for (const WorkingCard& card : server.cards) EXPECT_FALSE(can_be_called_idle(card));
  EXPECT_THAT(server.rig.figure(in_a_container.port).why_none, HasSubstr("as in a container"));
  EXPECT_THAT(server.rig.figure(first_link.port).why_none, HasSubstr("several links"));
}

TEST_F(CardsWithoutChannels, AConnectXIsIdleOnlyWhileNoProgramHasTheVerbsOpen) {
  WorkingCard& card = add(kOrdinaryCards[1]);
  add_rdma(card, "mlx5_0", "");
  server.rig.board.set(card.address, "infiniband_verbs/uverbs0/uevent", "");
  sysfs.add_name("module/ib_uverbs/holders/mlx5_ib");
  sysfs.write("module/ib_uverbs/refcnt", "2");
  watch();
  EXPECT_FALSE(can_be_called_idle(card));
  EXPECT_EQ(server.rig.figure(card.port).source, FigureSource::kOwnCounts) << "its RoCE and TCP are still shown";

  sysfs.write("module/ib_uverbs/refcnt", "1");
  server.rig.survey();
  server.work(2s);
  EXPECT_TRUE(can_be_called_idle(card));
}

}  // namespace
}  // namespace pciemon::test
