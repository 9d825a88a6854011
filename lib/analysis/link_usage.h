#pragma once

#include "model/rates.h"
#include "model/snapshot.h"

/// Which links the alerts on usage may speak of. The rules add only time.
namespace pciemon::analysis {

/// The link of a card, or an uplink that stands in for cards without a figure.
struct UsedLink {
  const LinkFigure* figure = nullptr;
  std::vector<const pci::Device*> devices;
  bool is_uplink = false;
  bool is_meant_to_be_busy = false;  ///< It is no spare, is alive, and its silence would prove that it is idle.
  bool could_lose_lanes = false;     ///< It is also a healthy link of a slot, with four lanes or more.
};

/// Each card behind the port once, and its uplink if that is needed.
std::vector<UsedLink> used_links(const Snapshot& snapshot, const Port& port);

enum class Saturation {
  kNone,
  kOfAHealthyLink,  ///< One card is merely working hard.
  kAvoidable,       ///< The link is degraded, or several cards compete for it.
};

/// Of the links that carry all a port's traffic, only the first answers.
Saturation saturation_of(const LinkFigure& figure, Direction direction);

}  // namespace pciemon::analysis
