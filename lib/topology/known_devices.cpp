#include "topology/known_devices.h"

#include <algorithm>
#include <array>

namespace pciemon::topology {
namespace {

using Likeness = bool (*)(const KnownDevice& old, const KnownDevice& now);

bool is_in_another_slot(const KnownDevice& old, const KnownDevice& now) { return old.slot != now.slot; }

// From the surest sign to the weakest.
constexpr std::array<Likeness, 4> kLikenesses{
    [](const KnownDevice& old, const KnownDevice& now) {
      return old.address == now.address && old.id == now.id && !is_in_another_slot(old, now);
    },
    [](const KnownDevice& old, const KnownDevice& now) {
      return !old.slot.empty() && old.slot == now.slot && old.device_class == now.device_class;
    },
    [](const KnownDevice& old, const KnownDevice& now) { return old.id == now.id; },
    [](const KnownDevice& old, const KnownDevice& now) {
      return old.port == now.port && old.device_class == now.device_class;
    },
};

}  // namespace

std::vector<std::optional<std::size_t>> find_successors(const std::vector<KnownDevice>& expected,
                                                        const std::vector<KnownDevice>& present) {
  std::vector<std::optional<std::size_t>> successors(expected.size());
  std::vector<bool> is_taken(present.size());
  for (const Likeness is_like : kLikenesses) {
    for (std::size_t old = 0; old < expected.size(); ++old) {
      for (std::size_t now = 0; now < present.size() && !successors[old]; ++now) {
        if (is_taken[now] || !is_like(expected[old], present[now])) continue;
        successors[old] = now;
        is_taken[now] = true;
      }
    }
  }
  return successors;
}

std::vector<KnownDevice> take_stock(const std::vector<KnownDevice>& known, const Machine& machine) {
  std::vector<KnownDevice> stock;
  for (const Port& port : machine.ports) {
    for (const pci::Device& device : port.devices) {
      const pci::Function& function = machine.tree.at(device.address);
      const auto link = std::ranges::find(port.links, device.link, &pci::Link::lower);
      const bool has_a_real_link =
          link != port.links.end() && (link->lower_max.lanes || link->state != pci::LinkState::kUp);
      if (machine.processor.is_under_hypervisor ? !has_a_real_link && !stays_with_a_guest(function) : !device.link)
        continue;
      stock.push_back({port.id, device.address, device.id.value_or(pci::ProductId{}), device.device_class,
                       device.name(), device.slot});
    }
  }
  const auto successors = find_successors(known, stock);
  for (std::size_t i = 0; i < known.size(); ++i) {
    if (successors[i]) continue;
    stock.push_back(known[i]);
    stock.back().is_missing = true;
  }
  return stock;
}

}  // namespace pciemon::topology
