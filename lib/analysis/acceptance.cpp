#include "analysis/acceptance.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/link_faults.h"
#include "host/text.h"

namespace pciemon::analysis {
namespace {

using Rows = std::vector<CheckRow>;

// One harmless correctable error must not fail a node.
std::uint64_t errors_that_matter(const pci::Link& before, const pci::Link& after) {
  std::uint64_t errors = 0;
  for (std::size_t severity = 0; severity < pci::kSeverities.size(); ++severity) {
    const std::uint64_t rise = after.errors(severity) - std::min(before.errors(severity), after.errors(severity));
    if (severity > 0 || rise > pci::kHarmlessCorrectableErrorsIn15Minutes) errors += rise;
  }
  return errors;
}

const pci::Link& link_in(const Machine& machine, const pci::Link& otherwise) {
  for (const Port& port : machine.ports) {
    const auto link = std::ranges::find(port.links, otherwise.lower, &pci::Link::lower);
    if (link != port.links.end()) return *link;
  }
  return otherwise;
}

std::string label_of_device(const KnownDevice& device) {
  return name_of_part(device.name, device.slot, device.address);
}

std::string model_of(const KnownDevice& device) {
  return fmt::format("{:04x}:{:04x}", device.id.first, device.id.second);
}

template <typename T>
bool is_known_to_be_less(std::optional<T> found, std::optional<T> wanted) {
  return found && wanted && *found < *wanted;
}

// What rested on the good node is held to what its two ends allowed there.
pci::LinkMode wanted_of(const TriedLink& good) {
  return {good.mode.gigatransfers ? good.mode.gigatransfers : good.expected.gigatransfers,
          good.mode.lanes ? good.mode.lanes : good.expected.lanes};
}

// A card may drop lanes as it rests, but not at a speed at which the good node's card kept them.
bool rests_narrower(const TriedLink& link, const TriedLink* good) {
  return good != nullptr && good->resting && link.resting &&
         link.resting->gigatransfers == good->resting->gigatransfers &&
         is_known_to_be_less(link.resting->lanes, good->resting->lanes);
}

constexpr const char* kNoDriver = "none";

Traits traits_of(const pci::Link& link) {
  if (!link.settings) return {};
  const auto& [port, device] = *link.settings;
  const auto on_or_off = [](bool is_on) { return is_on ? "on" : "off"; };
  return {{"payload", fmt::format("{} B", std::min(port.payload_bytes, device.payload_bytes))},
          {"requests", fmt::format("{} B", device.read_request_bytes)},
          {"tags", device.extended_tags ? "extended" : "short"},
          {"aspm", on_or_off(device.aspm_l0s || device.aspm_l1)},
          {"acs", on_or_off(port.redirects_peers)}};
}

// Only a difference makes a row, or the table would be mostly these.
void judge_traits(const std::string& subject, const Traits& found, const Traits& good, Rows& rows) {
  std::vector<std::string> unread;
  for (const auto& [name, wanted] : good) {
    if (!found.contains(name)) {
      unread.push_back(name);
    } else if (found.at(name) != wanted) {
      rows.push_back({CheckRow::kFailed, subject, name, wanted, found.at(name)});
    }
  }
  if (!unread.empty())
    rows.push_back({CheckRow::kSkipped, subject, "settings", "the baseline's", "not read: " + join(unread, ", ")});
}

void judge_link(const TriedLink& link, const TriedLink* good, Rows& rows) {
  const pci::LinkMode wanted = good != nullptr ? wanted_of(*good) : link.expected;
  CheckRow row{CheckRow::kOk, link.label, "link", to_string(wanted), to_string(link.resting.value_or(link.mode))};
  if (!link.dead_state.empty()) row.found = link.dead_state;
  if (!link.dead_state.empty() || rests_narrower(link, good) || is_known_to_be_less(link.mode.lanes, wanted.lanes) ||
      is_known_to_be_less(link.mode.gigatransfers, wanted.gigatransfers)) {
    row.result = CheckRow::kFailed;
  } else if (!link.mode.line_rate()) {
    row.result = CheckRow::kSkipped;
    row.found = link.resting ? row.found + ", while it rests" : "not reported";
  }
  rows.push_back(row);
  if (good != nullptr) judge_traits(link.label, link.traits, good->traits, rows);
  if (link.new_errors > 0)
    rows.push_back({CheckRow::kFailed, link.label, "errors", "none", fmt::format("{} under load", *link.new_errors)});
}

void judge_ceiling(const std::string& subject, const std::string& check, const Ceiling& found,
                   std::optional<double> least, Rows& rows) {
  if (!found.bytes_per_second && found.why_not.empty() && !least) return;
  CheckRow row{CheckRow::kOk, subject, check, least ? fmt::format("{:.0f} MB/s or more", *least / 1e6) : "-",
               found.bytes_per_second ? fmt::format("{:.0f} MB/s", *found.bytes_per_second / 1e6)
                                      : "not measured" + (found.why_not.empty() ? "" : ": " + found.why_not)};
  if (!found.bytes_per_second) row.result = least || found.lacks_privilege ? CheckRow::kTrouble : CheckRow::kSkipped;
  if (found.has_failed || is_known_to_be_less(found.bytes_per_second, least)) row.result = CheckRow::kFailed;
  rows.push_back(row);
}

std::optional<double> least_of(const Ceiling& good, double tolerance) {
  return good.bytes_per_second ? std::optional(*good.bytes_per_second * (1 - tolerance)) : std::nullopt;
}

// What the others of its model say that a device should be. Sizes and wear differ, so they get three times the
// tolerance.
TriedDevice standard_of_its_model(const TriedNode& node, const TriedDevice& tried, double tolerance) {
  TriedDevice standard{tried.device, {}};
  for (const TriedDevice& other : node.devices) {
    if (&other == &tried || other.device.id != tried.device.id || other.device.is_missing) continue;
    if (tried.alone.bytes_per_second && other.disks == tried.disks) {
      standard.alone.bytes_per_second =
          std::max(standard.alone.bytes_per_second, least_of(other.alone, std::min(3 * tolerance, 1.0)));
    }
    const auto driver_of = [](const TriedDevice& each) {
      return each.traits.contains("driver") ? each.traits.at("driver") : "";
    };
    if (driver_of(tried) == kNoDriver && driver_of(other) != kNoDriver) standard.traits["driver"] = driver_of(other);
  }
  return standard;
}

void judge_device(const TriedDevice& tried, const TriedDevice* good, double tolerance,
                  std::set<std::string>& judged_links, Rows& rows) {
  const std::string label = label_of_device(tried.device);
  if (good != nullptr && good->device.id != tried.device.id)
    rows.push_back({CheckRow::kFailed, label, "model", model_of(good->device), model_of(tried.device)});
  if (good != nullptr && tried.disks < good->disks)
    rows.push_back({CheckRow::kFailed, label, "disks", std::to_string(good->disks), std::to_string(tried.disks)});
  if (good != nullptr) judge_traits(label, tried.traits, good->traits, rows);
  const bool has_same_way = good != nullptr && good->links.size() == tried.links.size();
  for (std::size_t i = 0; i < tried.links.size(); ++i) {
    if (judged_links.insert(tried.links[i].address).second)
      judge_link(tried.links[i], has_same_way ? &good->links[i] : nullptr, rows);
  }
  judge_ceiling(label, "alone", tried.alone, good != nullptr ? least_of(good->alone, tolerance) : std::nullopt, rows);
}

// By the subjects of the rows. A baseline has no serial numbers, but the host's own list may have that of a missing
// card.
std::map<std::string, std::string> parts_of(const TriedNode& node, const BaselineMatch* match) {
  std::map<std::string, std::string> parts;
  for (std::size_t i = 0; match != nullptr && i < match->successors.size(); ++i) {
    const KnownDevice& good = match->baseline.devices.at(i).device;
    const auto remembered = std::ranges::find_if(node.devices, [&](const TriedDevice& each) {
      return each.device.is_missing && !good.path.empty() && each.device.path == good.path;
    });
    if (!match->successors[i])
      parts[label_of_device(good)] = name_of_part(remembered != node.devices.end() ? remembered->device : good);
  }
  for (const TriedDevice& tried : node.devices) {
    if (match == nullptr || !tried.device.is_missing)
      parts.emplace(label_of_device(tried.device), name_of_part(tried.device));
    for (const TriedLink& link : tried.links) parts.emplace(link.label, link.part);
  }
  return parts;
}

}  // namespace

std::vector<TriedLink> links_of(pci::Address device, const Looks& looks) {
  const Machine& before = *looks.before;
  std::vector<TriedLink> links;
  for (const Port& port : before.ports) {
    for (const pci::Link& earlier : port.links) {
      const auto below = devices_below(before, port, earlier);
      if (!earlier.carries_payload() || std::ranges::count(below, device, &pci::Device::address) == 0) continue;
      const pci::Link& link = link_in(looks.loaded != nullptr ? *looks.loaded : before, earlier);
      const pci::Link& later = link_in(*looks.after, link);
      TriedLink& tried = links.emplace_back(
          TriedLink{to_string(link.lower), label_of(before, port, earlier), link.current, expected_mode(link)});
      if (looks.loaded == nullptr && link.may_rest() && (link.slowed() || !link.possible().gigatransfers)) {
        tried.mode = {std::nullopt, link.working_lanes};
        tried.resting = link.current;
      }
      for (const pci::Link* seen : {&link, &later}) {
        if (seen->is_dead()) tried.dead_state = state_text(*seen);
      }
      tried.part = part_at(before, port, earlier);
      tried.traits = traits_of(link);
      tried.new_errors = errors_that_matter(earlier, later);
      if (tried.new_errors == 0 && !later.kernel_handles_errors) tried.new_errors.reset();
    }
  }
  return links;
}

Traits traits_of(const Port& port, const pci::Device& device) {
  Traits traits{{"driver", device.driver.empty() ? kNoDriver : device.driver}};
  if (!device.iommu_mode.empty()) traits["iommu"] = device.iommu_mode;
  if (device.numa_node) traits["numa"] = fmt::format("node {}", *device.numa_node);
  if (!device.moves_data()) return traits;
  std::vector<std::string> neighbours;
  for (const pci::Device& other : port.devices) {
    if (port.has_switch() && other.moves_data() && other.link != device.link && other.id)
      neighbours.push_back(fmt::format("{:04x}:{:04x}", other.id->first, other.id->second));
  }
  std::ranges::sort(neighbours);
  neighbours.erase(std::unique(neighbours.begin(), neighbours.end()), neighbours.end());
  traits["beside"] = neighbours.empty() ? "no card" : join(neighbours, " ");
  return traits;
}

std::optional<std::string> hop_shared_by_drives(const TriedNode& node) {
  std::map<std::string, int> drives_below;
  for (const TriedDevice& tried : node.devices) {
    if (tried.disks == 0 || !tried.alone.bytes_per_second) continue;
    for (const TriedLink& link : tried.links) ++drives_below[link.label];
  }
  const auto most = std::ranges::max_element(drives_below, {}, [](const auto& entry) { return entry.second; });
  return most != drives_below.end() && most->second > 1 ? std::optional(most->first) : std::nullopt;
}

std::vector<CheckRow> judge_node(const TriedNode& node, const BaselineMatch* match, const Strictness& strictness) {
  Rows rows;
  std::vector<const TriedDevice*> good_of(node.devices.size());
  for (std::size_t i = 0; match != nullptr && i < match->successors.size(); ++i) {
    const TriedDevice& good = match->baseline.devices.at(i);
    if (match->successors[i]) {
      good_of.at(*match->successors[i]) = &good;
    } else {
      rows.push_back({CheckRow::kFailed, label_of_device(good.device), "present", "there", "missing"});
    }
  }
  std::set<std::string> judged_links;
  for (std::size_t i = 0; i < node.devices.size(); ++i) {
    const TriedDevice& tried = node.devices[i];
    if (tried.device.is_missing && match == nullptr)
      rows.push_back({CheckRow::kFailed, label_of_device(tried.device), "present", "there", "missing"});
    if (tried.device.is_missing) continue;
    if (tried.device.abandoned_since && match == nullptr)
      rows.push_back({CheckRow::kFailed, label_of_device(tried.device), "working", "its driver and disks", "lost"});
    if (match != nullptr && good_of[i] == nullptr)
      rows.push_back({CheckRow::kSkipped, label_of_device(tried.device), "present", "-", "not in the baseline"});
    if (match != nullptr) {
      judge_device(tried, good_of[i], strictness.tolerance, judged_links, rows);
    } else {
      const TriedDevice standard = standard_of_its_model(node, tried, strictness.tolerance);
      judge_device(tried, &standard, 0, judged_links, rows);
    }
  }
  const auto hides_errors = [](const TriedDevice& tried) {
    return std::ranges::any_of(tried.links, [](const TriedLink& link) { return !link.new_errors; });
  };
  if (const auto hidden = std::ranges::count_if(node.devices, hides_errors); hidden > 0) {
    rows.push_back({CheckRow::kSkipped, fmt::format("{} of {} devices", hidden, node.devices.size()), "errors", "none",
                    "cannot be seen: Linux does not handle them"});
  }
  judge_ceiling("all drives", "together", node.drives_together,
                match != nullptr ? least_of(match->baseline.drives_together, strictness.tolerance) : std::nullopt,
                rows);
  const auto parts = parts_of(node, match);
  for (CheckRow& row : rows) {
    row.part = parts.contains(row.subject) ? parts.at(row.subject) : row.subject;
    if (strictness.fails_what_is_skipped && row.result == CheckRow::kSkipped) row.result = CheckRow::kFailed;
  }
  return rows;
}

CheckRow::Result worst_of(const std::vector<CheckRow>& rows) {
  return rows.empty() ? CheckRow::kOk : std::ranges::max(rows, {}, &CheckRow::result).result;
}

}  // namespace pciemon::analysis
