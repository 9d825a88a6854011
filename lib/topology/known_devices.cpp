#include "topology/known_devices.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

namespace pciemon::topology {
namespace {

using Stock = std::vector<KnownDevice>;

bool is_the_same_part(const KnownDevice& old, const KnownDevice& now) {
  return old.id == now.id && (old.serial.empty() || now.serial.empty() || old.serial == now.serial);
}

// The cards behind a switch on a carrier all have the carrier's slot.
bool is_alone_in_its_slot(const KnownDevice& device, const Stock& all) {
  return !device.slot.empty() && std::ranges::none_of(all, [&](const KnownDevice& other) {
    return other.slot == device.slot && other.address.bus != device.address.bus &&
           other.device_class == device.device_class;
  });
}

std::string path_of(const pci::Tree& tree, const pci::Function* function) {
  std::string steps;
  const auto step_to = [](pci::Address address) { return fmt::format("/{:02x}.{}", address.device, address.function); };
  for (; function->parent && *function->parent < function->address && tree.contains(*function->parent);
       function = &tree.at(*function->parent))
    steps.insert(0, step_to(function->address));
  // The domains of VMD are numbered at each boot.
  return (function->vmd ? to_string(*function->vmd) + step_to(function->address) : to_string(function->address)) +
         steps;
}

bool must_stay(const Machine& machine, const Port& port, const pci::Device& device) {
  if (device.id && pci::is_detachable(*device.id)) return false;
  if (!machine.processor.is_under_hypervisor) return device.link.has_value();
  const auto link = std::ranges::find(port.links, device.link, &pci::Link::lower);
  const bool has_a_real_link =
      link != port.links.end() && (link->lower_max.lanes || link->state != pci::LinkState::kUp);
  const pci::Function& function = machine.tree.at(device.address);
  return has_a_real_link || stays_with_a_guest(function) || function.manages_a_fabric;
}

// A card that has lost its driver has lost its names too.
void remember(const KnownDevice& old, std::time_t now, KnownDevice& known, pci::Device& device) {
  if (!device.id) std::tie(known.id, known.device_class) = std::tie(old.id, old.device_class);
  if (!is_the_same_part(old, known)) return;
  if (known.serial.empty() && !old.serial.empty()) {
    device.serial = known.serial = old.serial;
    device.model = known.model = old.model;
  }
  const bool has_lost = (!old.driver.empty() && known.driver.empty()) || (old.had_disks && !known.had_disks);
  if (!has_lost || device.is_handed_over || !device.moves_data()) return;
  known.name = old.name;
  known.driver = old.driver;
  known.had_disks = old.had_disks;
  known.abandoned_since = old.abandoned_since.value_or(now);
}

// A new card may have fewer functions than the one whose place it takes.
bool is_of_a_replaced_card(const KnownDevice& function, const Stock& known,
                           const std::vector<std::optional<std::size_t>>& successors, const Stock& stock) {
  for (std::size_t i = 0; i < known.size(); ++i) {
    const bool is_its_first = known[i].address == pci::Address{function.address.bus, function.address.device, 0};
    if (is_its_first && function.address.function > 0 && successors[i] &&
        !is_the_same_part(known[i], stock[*successors[i]]) && stock[*successors[i]].id != pci::ProductId{})
      return true;
  }
  return false;
}

}  // namespace

std::vector<std::optional<std::size_t>> find_successors(const Stock& expected, const Stock& present) {
  std::vector<std::optional<std::size_t>> successors(expected.size());
  std::vector<bool> is_taken(present.size());
  const auto match = [&](const auto& is_like) {
    for (std::size_t old = 0; old < expected.size(); ++old) {
      for (std::size_t now = 0; now < present.size() && !successors[old]; ++now) {
        if (is_taken[now] || !is_like(expected[old], present[now])) continue;
        successors[old] = now;
        is_taken[now] = true;
      }
    }
  };
  using Device = const KnownDevice&;
  const auto has_its_role = [](Device old, Device now) {
    const bool is_unreadable = now.id == pci::ProductId{};
    return (old.device_class == now.device_class || old.id == now.id || is_unreadable) &&
           old.address.function == now.address.function;
  };
  const auto has_its_serial = [](Device old, Device now) {
    return !old.serial.empty() && old.serial == now.serial && old.id == now.id &&
           old.address.function == now.address.function;
  };

  // From the surest sign to the weakest. A drive with two ports has its serial number in two places.
  match([&](Device old, Device now) { return has_its_serial(old, now) && old.path == now.path; });
  match(has_its_serial);
  match([&](Device old, Device now) {
    return old.path == now.path && pci::is_same_slot(old.slot, now.slot) && has_its_role(old, now);
  });
  match([&](Device old, Device now) {
    return pci::is_same_slot(old.slot, now.slot) && has_its_role(old, now) && is_alone_in_its_slot(old, expected) &&
           is_alone_in_its_slot(now, present);
  });
  match([&](Device old, Device now) { return old.path == now.path && has_its_role(old, now); });
  match([&](Device old, Device now) {
    return old.path.empty() && old.port == now.port && old.address == now.address && has_its_role(old, now);
  });
  match([&](Device old, Device now) { return old.path.empty() && old.port == now.port && has_its_role(old, now); });
  match(is_the_same_part);
  return successors;
}

Stock take_stock(const Stock& known, Machine& machine, std::time_t now) {
  Stock stock;
  std::vector<pci::Device*> devices;
  for (Port& port : machine.ports) {
    for (pci::Device& device : port.devices) {
      if (!must_stay(machine, port, device)) continue;
      devices.push_back(&device);
      stock.push_back({port.id, device.address, device.id.value_or(pci::ProductId{}), device.device_class,
                       device.name(), device.slot, path_of(machine.tree, &machine.tree.at(device.address)),
                       device.model, device.known_as.product, device.serial, device.is_handed_over ? "" : device.driver,
                       machine.class_devices.contains(device.address) && !device.is_given_up &&
                           device.device_class == pci::DeviceClass::kStorage});
    }
  }

  const auto successors = find_successors(known, stock);
  Stock missing;
  for (std::size_t i = 0; i < known.size(); ++i) {
    if (successors[i] || is_of_a_replaced_card(known[i], known, successors, stock)) continue;
    missing.emplace_back(known[i]).is_missing = true;
    // Only serial numbers that were read tell parts apart. Those that are remembered below go by the place.
    missing.back().may_be_another = std::ranges::any_of(stock, [&](const KnownDevice& other) {
      return is_the_same_part(known[i], other) && other.address.function == known[i].address.function;
    });
  }
  for (std::size_t i = 0; i < known.size(); ++i) {
    if (successors[i]) remember(known[i], now, stock[*successors[i]], *devices[*successors[i]]);
  }
  const std::size_t present = stock.size();
  for (std::size_t i = 0; i < present; ++i) {
    if (devices[i]->is_given_up && !stock[i].abandoned_since) stock[i].abandoned_since = now;
  }
  stock.insert(stock.end(), missing.begin(), missing.end());
  for (KnownDevice& device : stock) {
    if (!device.is_missing && !device.abandoned_since) continue;
    device.has_a_namesake = std::ranges::any_of(std::span(stock).first(present), [&](const KnownDevice& other) {
      return &other != &device && (other.name == device.name || other.address == device.address);
    });
  }
  return stock;
}

}  // namespace pciemon::topology
