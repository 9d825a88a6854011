#include "pci/link_reader.h"

#include <fmt/format.h>

#include <algorithm>

#include "pci/power.h"

namespace pciemon::pci {
namespace {

// What a width file holds besides a width. 255 is the kernel's "unknown".
constexpr int kNoLink = 0;
constexpr int kAllOnes = 63;

struct EndReport {
  LinkMode mode;
  std::optional<int> raw_width;
};

EndReport read_end(const FileTree& sysfs, Address address, std::string_view which) {
  const std::string stem = fmt::format("{}/{}_link_", sysfs_path(address), which);
  const auto width = sysfs.read_integer<int>(stem + "width");
  return {{parse_link_speed(sysfs.read(stem + "speed").value_or("")), width >= 1 && width <= 32 ? width : std::nullopt},
          width};
}

template <typename T>
std::optional<T> least_of_known(std::optional<T> a, std::optional<T> b) {
  if (a && b) return std::min(a, b);
  return a ? a : b;
}

// Emulated ports give no widths at all, which is no sign of a lost link.
bool has_lost_link(const Link& link, const EndReport& port) {
  return port.raw_width == kNoLink && link.upper_max.lanes;
}

// No function of the device is awake. Its link stays up in D3hot, and goes down on purpose only in D3cold.
LinkState state_of_quiet_device(const FileTree& sysfs, const Link& link) {
  const PowerState power = read_power_state(sysfs, link.lower);
  if (power == PowerState::kOff) return LinkState::kAsleep;
  const EndReport port = read_end(sysfs, link.upper, "current");
  if (has_lost_link(link, port) && power != PowerState::kOffOrSuspended) return LinkState::kDown;
  return power == PowerState::kLost && port.mode.lanes ? LinkState::kUnresponsive : LinkState::kAsleep;
}

// Since Linux 6.1.157 and 6.12.54, reading a link attribute resumes the parent bridge and a device in D3cold.
void read_state(const FileTree& sysfs, const Function& upper, Link& link) {
  link.state = LinkState::kAsleep;
  if (is_suspended(sysfs, link.upper)) return;
  link.upper_max = read_end(sysfs, link.upper, "max").mode;
  // An unused port of a network card may sleep while the other works.
  const auto awake =
      std::ranges::find_if(upper.children, [&](Address function) { return !is_suspended(sysfs, function); });
  if (awake == upper.children.end()) {
    link.state = state_of_quiet_device(sysfs, link);
    return;
  }
  const EndReport above = read_end(sysfs, link.upper, "current");
  const EndReport below = read_end(sysfs, *awake, "current");
  if (has_lost_link(link, above) && !below.mode.lanes) {
    link.state = LinkState::kDown;
  } else if (below.raw_width == kAllOnes) {
    link.state = LinkState::kUnresponsive;
  } else {
    link.state = LinkState::kUp;
    // A virtual function that was passed to this guest has no link status, and the emulated port then says Gen1 x1.
    if (below.raw_width == kNoLink && above.mode == LinkMode{2.5, 1}) return;
    link.lower_max = read_end(sysfs, *awake, "max").mode;
    link.current = {least_of_known(above.mode.gigatransfers, below.mode.gigatransfers),
                    least_of_known(above.mode.lanes, below.mode.lanes)};
  }
}

bool is_inside_chip(const Tree& tree, const Link& link) {
  constexpr std::uint16_t kVendorOfQemusPorts = 0x1b36;
  const bool has_emulated_ends =
      tree.at(link.upper).vendor_id == kVendorOfQemusPorts && link.lower_max == LinkMode{2.5, 1};
  if (has_emulated_ends) return true;
  // No port that drives a wire is built for Gen1 x1 alone. Ports on a die, and emulated ones, say so by default.
  if (link.upper_max == LinkMode{2.5, 1}) return true;
  // AMD and Intel put a switch on the package of a GPU.
  const Function& lower = tree.at(link.lower);
  return link.depth > 0 && !lower.is_bridge() && lower.vendor_id == tree.at(link.upper).vendor_id &&
         (classify(lower) == DeviceClass::kGpu || lower.vendor_id == 0x1002);
}

std::ptrdiff_t count_payload_endpoints(const Tree& tree, const Function& top) {
  return std::ranges::count_if(endpoints_below(tree, top),
                               [&](const Function* endpoint) { return carries_payload(classify(tree, *endpoint)); });
}

// A switch's own management endpoint is no neighbour. On a port with nothing else, every endpoint counts.
bool carries_all_of(const Tree& tree, const Function& root_port, const Function& upper) {
  const auto payload_endpoints = count_payload_endpoints(tree, root_port);
  if (payload_endpoints > 0) return count_payload_endpoints(tree, upper) == payload_endpoints;
  return endpoints_below(tree, upper).size() == endpoints_below(tree, root_port).size();
}

DeviceClass most_telling_class(const Tree& tree, const Function& upper) {
  DeviceClass best = DeviceClass::kManagement;
  for (const Function* endpoint : endpoints_below(tree, upper)) best = std::min(best, classify(tree, *endpoint));
  return best;
}

// The files of the counts exist even where the firmware handles the errors, and then stay at 0. A root port whose
// errors the kernel handles has the service device pcie002. A VMD's domain has root ports of its own.
bool kernel_handles_errors_of(const FileTree& sysfs, const Tree& tree, const Function& bridge) {
  const Function* top = &bridge;
  while (top->parent && top->parent->bus.domain == bridge.address.bus.domain) top = &tree.at(*top->parent);
  return std::ranges::count(sysfs.list(sysfs_path(top->address)), to_string(top->address) + ":pcie002") > 0;
}

Link read_link(const FileTree& sysfs, const Tree& tree, const Function& upper, bool is_cut_off,
               const std::vector<Link>& previous) {
  Link link;
  link.upper = upper.address;
  link.lower = upper.children.front();
  const auto old = std::ranges::find(previous, link.upper, &Link::upper);
  if (old != previous.end()) {
    link.upper_max = old->upper_max;
    link.lower_max = old->lower_max;
    link.working_lanes = old->working_lanes;
    link.widest_lanes = old->widest_lanes;
    link.settings = old->settings;
    link.upper_errors = old->upper_errors;
    link.lower_errors = old->lower_errors;
  }
  link.kernel_handles_errors =
      old != previous.end() ? old->kernel_handles_errors : kernel_handles_errors_of(sysfs, tree, upper);
  link.upper_errors.update(sysfs, {link.upper}, link.kernel_handles_errors);
  link.lower_errors.update(sysfs, upper.children, link.kernel_handles_errors);
  link.state = LinkState::kCutOff;
  if (!is_cut_off) read_state(sysfs, upper, link);
  const bool has_come_up = link.state == LinkState::kUp && (old == previous.end() || old->state != LinkState::kUp);
  if (has_come_up && !link.settings) link.settings = read_link_settings(sysfs, tree, upper);
  return link;
}

void note_working_width(Link& link) {
  if (link.asleep()) return;
  const bool may_have_dropped_lanes = link.may_rest() && link.slowed() && link.current.lanes < link.possible().lanes;
  if (!may_have_dropped_lanes) {
    link.working_lanes = link.current.lanes;
  } else if (link.working_lanes) {
    link.working_lanes = std::max(link.working_lanes, link.current.lanes);
  }
  link.widest_lanes = std::max(link.widest_lanes, link.current.lanes);
}

struct PendingPort {
  const Function* function;
  int depth = 0;
  bool is_cut_off = false;
};

}  // namespace

std::vector<Link> read_links(const FileTree& sysfs, const Tree& tree, const Function& root_port,
                             const std::vector<Link>& previous) {
  std::vector<Link> links;
  for (std::vector<PendingPort> pending{{&root_port}}; !pending.empty();) {
    const auto [upper, depth, is_cut_off] = pending.back();
    pending.pop_back();
    if (!upper->is_bridge() || endpoints_below(tree, *upper).empty()) continue;
    Link& link = links.emplace_back(read_link(sysfs, tree, *upper, is_cut_off, previous));
    link.depth = depth;
    link.inside_chip = is_inside_chip(tree, link);
    if (link.inside_chip) link.current = link.lower_max = {};
    link.device_class = most_telling_class(tree, *upper);
    link.carries_all = !link.inside_chip && carries_all_of(tree, root_port, *upper);
    // A switch is an upstream bridge with downstream bridges on an internal bus, which is not a link.
    for (const Address upstream : upper->children) {
      const auto& downstream = tree.at(upstream).children;
      for (auto port = downstream.rbegin(); port != downstream.rend(); ++port)
        pending.push_back({&tree.at(*port), depth + 1, link.is_dead()});
    }
  }
  for (auto link = links.begin(); link != links.end(); ++link) {
    for (auto below = link + 1; below != links.end() && below->depth > link->depth; ++below)
      link->leads_to_switch = link->leads_to_switch || !below->inside_chip;
    note_working_width(*link);
  }
  return links;
}

std::optional<Link> read_link_without_a_port(const FileTree& sysfs, const Function& card,
                                             const std::vector<Link>& previous) {
  Link link = previous.empty() ? Link{.upper = card.address, .lower = card.address} : previous.front();
  const bool sleeps = is_suspended(sysfs, card.address);
  const EndReport now = sleeps ? EndReport{} : read_end(sysfs, card.address, "current");
  link.state = sleeps ? LinkState::kAsleep : now.raw_width == kAllOnes ? LinkState::kUnresponsive : LinkState::kUp;
  link.current = now.mode;
  if (now.mode.lanes) link.lower_max = read_end(sysfs, card.address, "max").mode;
  if (link.state != LinkState::kUnresponsive && (!link.lower_max.lanes || link.lower_max == LinkMode{2.5, 1}))
    return std::nullopt;
  link.device_class = classify(card);
  link.carries_all = true;
  // Below Gen3, a GPU is only resting.
  if (now.mode.gigatransfers >= 8) {
    link.upper_max = {std::max(link.upper_max.gigatransfers, now.mode.gigatransfers),
                      std::max(link.upper_max.lanes, now.mode.lanes)};
    link.working_lanes = now.mode.lanes;
    link.widest_lanes = link.upper_max.lanes;
  }
  return link;
}

}  // namespace pciemon::pci
