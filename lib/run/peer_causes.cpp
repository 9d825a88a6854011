#include "run/peer_causes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/remainder.h"
#include "run/remarks.h"

namespace pciemon::run {
namespace {

using analysis::Path;
using analysis::PathDevice;

// As in the alert PcieDeviceBehindPeers.
constexpr double kStarvedShare = 0.2;
constexpr double kLeastFedBytesPerSecond = 1e9;
constexpr double kLeastTellingBytesPerSecond = 50e6;

// A drive or network card that works steadily, and below this share of what others of its model do.
constexpr double kSlowShare = 1.0 / 3;

struct Card {
  const PathDevice* device;
  std::string port;
  double high;  // of the busier direction
  double mean;
  double fed;  // the mean to the device
};

// The functions of one card are one peer: its second network port often has no cable.
std::map<std::string, std::vector<Card>> cards_by_model(const Timeline& run, const Totals& totals) {
  const auto card_of = [](const PathDevice& device) { return device.address.substr(0, device.address.rfind('.')); };
  std::map<std::string, std::vector<Card>> by_model;
  for (const PortTotals& port : totals.ports) {
    for (const PathDevice& device : port.path.devices) {
      if (device.model.empty() || device.is_of_class(pci::DeviceClass::kOther)) continue;
      const analysis::Hop* link = port.path.last_hop_to(device);
      const auto traffic =
          link != nullptr ? traffic_of(run, port.path, *link) : run.both_ways(SeriesKind::kDevice, device.address);
      const auto high = high_rate_of(busier_of(traffic));
      if (!high) continue;
      std::vector<Card>& cards = by_model[device.model];
      if (!cards.empty() && card_of(*cards.back().device) == card_of(device)) {
        cards.back().high = std::max(cards.back().high, *high);
      } else {
        cards.push_back({&device, port.path.port(), *high,
                         mean_of(run, busier_of(traffic), run.all_steps()).value_or(0),
                         mean_of(run, traffic[kToDevice], run.all_steps()).value_or(0)});
      }
    }
  }
  return by_model;
}

// A device without work is no surprise, unless at least two, and at least half, of its model have some.
void compare_with_its_model(const std::vector<Card>& cards, Explanation& found) {
  const double best = std::ranges::max(cards, {}, &Card::high).high;
  const double best_fed = std::ranges::max(cards, {}, &Card::fed).fed;
  const auto is_idle = [&](const Card& card) { return card.high < kIdleShareOfHighRate * best; };
  const auto is_behind = [&](const Card& card) { return card.fed < kStarvedShare * best_fed; };
  const auto at_work = std::ssize(cards) - std::ranges::count_if(cards, is_idle);
  const auto well_fed = std::ssize(cards) - std::ranges::count_if(cards, is_behind);
  std::vector<std::string> idle;
  const double best_mean = std::ranges::max(cards, {}, &Card::mean).mean;
  const auto is_slow = [&](const Card& card) {
    return card.high < kSlowShare * best_mean && card.mean > std::max(kLeastTellingBytesPerSecond, card.high / 2);
  };
  const auto fast = std::ranges::count_if(cards, [&](const Card& card) { return card.mean >= kSlowShare * best_mean; });
  for (const Card& card : cards) {
    const PathDevice& device = *card.device;
    if (device.is_of_class(pci::DeviceClass::kGpu) && is_behind(card) && card.fed > kLeastTellingBytesPerSecond &&
        best_fed > kLeastFedBytesPerSecond && 2 * well_fed >= std::ssize(cards)) {
      found.causes.push_back(
          {CauseKind::kStarvedGpu, device.address,
           fmt::format("{} is starved: it was fed {}, while others of its model got up to {}.", device.name,
                       rate_text(card.fed), rate_text(best_fed)),
           "If the GPUs run the same job, look at this one's data loader: its CPUs, its socket, and the "
           "drive or card that it reads.",
           device.name, card.port});
    } else if (!device.is_of_class(pci::DeviceClass::kGpu) && is_slow(card) &&
               fast >= std::max<std::ptrdiff_t>(2, std::ranges::count_if(cards, is_slow))) {
      found.causes.push_back(
          {CauseKind::kSlowCard, device.address,
           fmt::format("{} is slow: it worked steadily at {}, while others of its model reached {}.", device.name,
                       rate_text(card.mean), rate_text(best_mean)),
           "If they have the same work, look at this one's health, temperature and firmware, and at what feeds it.",
           device.name, card.port});
    } else if (is_idle(card) && best >= kLeastWorkingBytesPerSecond && at_work >= 2 &&
               2 * at_work >= std::ssize(cards)) {
      idle.push_back(device.name);
    }
  }
  if (!idle.empty())
    found.remarks.push_back(fmt::format("Idle, while {} others of the model worked at up to {}: {}.", at_work,
                                        rate_text(best), names_text(idle)));
}

// The same bytes are counted at the port that starts them, and at the one that is read or written.
void find_peer_traffic(const Timeline& run, const Totals& totals, std::vector<Cause>& causes) {
  const auto rate = [&](const Path& path, Flow flow) {
    return run.sum.of({SeriesKind::kFlow, path.port(), flow}).amount / run.seconds();
  };
  for (const PortTotals& port : totals.ports) {
    const Path& path = port.path;
    for (const auto& flows : {std::pair{kPeerWrite, kWrittenByPeer}, {kPeerRead, kReadByPeer}}) {
      const double started = rate(path, flows.first);
      if (started < kLeastTellingBytesPerSecond) continue;
      std::vector<std::string> other_ends;
      for (const auto& entry : run.paths) {
        const Path& other = entry.second;
        if (rate(other, flows.second) > started / 2)
          other_ends.push_back(other.port() == path.port() ? "a neighbour on its own switch" : other.name());
      }
      causes.push_back(
          {CauseKind::kPeerThroughCpu, path.port(),
           fmt::format("Peer traffic goes through the CPU: {} {} {} {} {}{}.", path.name(),
                       flows.first == kPeerWrite ? "wrote" : "read", rate_text(started),
                       flows.first == kPeerWrite ? "to" : "from", other_ends.size() > 1 ? "one of " : "",
                       other_ends.empty() ? "another device" : join(other_ends, "; ")),
           "Pair each GPU with a network card or drive on its own switch, and turn ACS redirection off there.",
           path.name()});
    }
  }
}

}  // namespace

PerDirection<Series> traffic_of(const Timeline& run, const Path& path) {
  const bool has_figure = run.series.contains({SeriesKind::kTraffic, path.port()});
  return run.both_ways(has_figure ? SeriesKind::kTraffic : SeriesKind::kOwn, path.port());
}

PerDirection<Series> traffic_of(const Timeline& run, const Path& path, const analysis::Hop& hop) {
  if (hop.carries_all) return traffic_of(run, path);
  int uncounted_below = 0;
  int uncounted_beside = 0;
  for (const PathDevice& device : path.devices) {
    if (device.counts_itself || device.is_of_class(pci::DeviceClass::kOther)) continue;
    ++(std::ranges::count(hop.devices, device.address) > 0 ? uncounted_below : uncounted_beside);
  }
  PerDirection<Series> traffic = run.both_ways(SeriesKind::kOwn, hop.address);
  if (path.source != FigureSource::kChannel || uncounted_below == 0 || uncounted_beside > 0) return traffic;

  const auto of_port = traffic_of(run, path);
  const auto counted = run.both_ways(SeriesKind::kOwn, path.port());
  for (std::size_t step = 0; step < run.steps(); ++step) {
    const DirectionValues left = analysis::remainder_of({of_port[kToDevice][step], of_port[kFromDevice][step]},
                                                        {counted[kToDevice][step], counted[kFromDevice][step]});
    for (const Direction direction : kDirections) {
      float& rate = traffic.at(direction)[step];
      rate = std::fmax(rate, 0.0F) + static_cast<float>(left.at(direction).value_or(NAN));
    }
  }
  return traffic;
}

Explanation compare_with_peers(const Timeline& run, const Totals& totals) {
  Explanation found;
  for (const auto& entry : cards_by_model(run, totals)) compare_with_its_model(entry.second, found);
  find_peer_traffic(run, totals, found.causes);
  return found;
}

}  // namespace pciemon::run
