#pragma once

#include "estimate/own_account.h"
#include "model/snapshot.h"

namespace pciemon::estimate {

/// The one place that chooses each link's figure. It is the port's channel, for a link that carries all its traffic.
/// Failing that, it is the devices' own counts, if every card below the link has them.
class LinkFigures {
 public:
  /// The machine must stay valid until the next call.
  void adopt(const Machine& machine);

  /// Takes a sample of the devices' own counts.
  void sample(const std::vector<DeviceTraffic>& devices, TimePoint now);

  /// The figures of a snapshot that has its channels and devices.
  std::vector<LinkFigure> report(const Snapshot& snapshot);

 private:
  /// All that only ever grows.
  struct Totals : Usage {
    PerDirection<double> bytes{};

    void add_growth(const Totals& from, const Totals& to);
  };
  /// It outlives its link, so that the figure never steps back.
  struct Account {
    OwnAccount own;
    Totals last_of_own;
    Totals last_of_channel;
    Totals figure;
  };
  struct Link {
    const Port* port = nullptr;
    const pci::Link* link = nullptr;
    bool is_whole_port = false;
    std::string why_no_own_counts;
    Account* account = nullptr;

    [[nodiscard]] bool carries_all() const { return is_whole_port || port->is_carried_by(*link); }
  };

  void add_link(Link link, const std::vector<const pci::Device*>& devices);
  static LinkFigure figure_of(const Link& link, const Snapshot& snapshot);

  std::map<std::pair<std::string, std::optional<pci::Address>>, Account> accounts_;  ///< By port and link.
  std::vector<Link> links_;
};

}  // namespace pciemon::estimate
