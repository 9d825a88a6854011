#include "run/tally.h"

namespace pciemon::run {
namespace {

DirectionValues means_of(const Row& row) {
  return {row.directions[kToDevice].mean_bytes_per_second, row.directions[kFromDevice].mean_bytes_per_second};
}

analysis::PortRates rates_of(const PortTotals& port) {
  analysis::PortRates rates{port.path, means_of(port.figure), means_of(port.peer), port.coverage};
  for (const Row& device : port.devices) rates.devices[device.address] = means_of(device);
  for (const Row& card : port.cards) rates.cards[card.address] = means_of(card);
  return rates;
}

}  // namespace

analysis::Status Tally::status_of(const Totals& totals) const {
  std::vector<analysis::PortRates> ports;
  for (const auto& [name, path] : stepper_.paths()) {
    const auto port = std::ranges::find(totals.ports, name, [](const PortTotals& each) { return each.path.port(); });
    if (port != totals.ports.end()) {
      ports.push_back(rates_of(*port));
    } else if (!path.is_gone && filter_.matches(path.names)) {
      ports.push_back({path});
    }
    if (path.is_gone && port != totals.ports.end()) ports.back().path.faults.clear();
  }
  return analysis::describe(ports, last().missing_devices, last().why_devices_are_forgotten);
}

}  // namespace pciemon::run
