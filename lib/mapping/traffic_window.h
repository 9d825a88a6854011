#pragma once

#include <deque>
#include <map>
#include <set>

#include "mapping/agreement.h"
#include "model/snapshot.h"

namespace pciemon::mapping {

/// Bytes a second between two snapshots. The counters are named by their place in the CPU and not by the port that is
/// mapped there, so a window stays true when the mapping changes. What was not measured has no entry.
struct TrafficWindow {
  Duration length{};
  std::map<StackId, PerDirection<double>> stacks;
  std::map<std::pair<StackId, int>, PerDirection<double>> parts;
  std::map<std::pair<StackId, int>, PerDirection<double>> shares_watched;  ///< Of the time, for each of `parts`.
  std::map<pci::Address, PerDirection<double>> own_by_root_port;
  std::map<pci::Bus, PerDirection<double>> own_by_root_bus;
  std::set<pci::Address> overrun_root_ports;  ///< Their channels have counted more than their links carry.
};

using Windows = std::deque<TrafficWindow>;

/// One entry of each window, such as `series_of(windows, &TrafficWindow::stacks, id)`.
template <typename Key>
RateSeries series_of(const Windows& windows, std::map<Key, PerDirection<double>> TrafficWindow::*rates,
                     const Key& key) {
  RateSeries series(windows.size());
  for (std::size_t i = 0; i < windows.size(); ++i) {
    const auto& measured = windows[i].*rates;
    if (const auto entry = measured.find(key); entry != measured.end()) series[i] = entry->second;
  }
  return series;
}

TrafficWindow window_between(const Snapshot& before, const Snapshot& after);

/// The root bus of a root port, or of the VMD controller that holds it.
pci::Bus root_bus_of(const Machine& machine, const Port& root_port);

}  // namespace pciemon::mapping
