#pragma once

#include <map>

#include "estimate/own_account.h"
#include "model/snapshot.h"

namespace pciemon::estimate {

/// The one place that makes each link's figure. It is the port's channel, for a link that carries all its traffic.
/// Failing that, it is the devices' own counts, if every card below the link has them.
class LinkFigures {
 public:
  /// The machine must stay valid until the next call.
  void adopt(const Machine& machine);
  /// Takes a sample of the devices' own counts.
  void sample(const std::vector<DeviceTraffic>& devices, TimePoint now);
  /// Adds the figures to a snapshot that has its channels and devices.
  void report(Snapshot& snapshot);

 private:
  /// It outlives its link, so that the figure never steps back.
  struct Account {
    OwnAccount own;
    Usage last_own_usage;
    FigureSource source_since_own_step = FigureSource::kOwnCounts;
    TimePoint without_channel_until;
    bool is_gone = false;
    Figure figure;
  };
  struct Link {
    LinkFigure description;
    Account* account = nullptr;
  };

  void add_link(LinkFigure description, const std::vector<const pci::Device*>& devices);
  [[nodiscard]] LinkFigure figure_of(const Link& link, const Snapshot& snapshot, const Figure& gain_of_channel) const;
  Figure take_gain_of(const ChannelTraffic& channel);

  std::map<std::string, Account> accounts_;         ///< By place.
  std::map<std::string, Figure> last_of_channels_;  ///< By port.
  std::vector<Link> links_;
  std::optional<TimePoint> reported_at_;
};

}  // namespace pciemon::estimate
