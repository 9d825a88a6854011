#include "views/topology_report.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/link_faults.h"
#include "analysis/link_settings.h"
#include "host/json.h"

namespace pciemon::views {
namespace {

// Ports whose stack is unknown come last.
std::vector<const Port*> in_place_order(const Machine& machine) {
  std::vector<const Port*> ports;
  ports.reserve(machine.ports.size());
  for (const Port& port : machine.ports) {
    if (!port.believed_empty) ports.push_back(&port);
  }
  std::ranges::stable_sort(
      ports, {}, [](const Port* port) { return std::tuple(!port->stack, port->stack, !port->part, port->part); });
  return ports;
}

std::string describe_link(const Port& port, std::size_t index) {
  const pci::Link& link = port.links[index];
  std::string text = analysis::state_text(link);
  if (link.inside_chip) return text;
  if (!link.slot.empty()) text += ", slot " + link.slot;
  if (analysis::is_narrowed(link)) {
    text += ", NARROWED from " + to_string(analysis::expected_mode(link));
  } else if (link.slowed() || link.asleep()) {
    text += ", can do " + to_string(link.possible()) +
            (link.may_rest() || link.asleep() ? " (idle devices slow down)" : "");
  } else if (link.current.lanes && link.current.lanes < link.possible().lanes) {
    text += ", wired so";
  }
  if (link.possible().line_rate() && link.lower_max.line_rate() > link.possible().line_rate())
    text += fmt::format(", the device could do {}", to_string(link.lower_max));
  if (const auto ratio = pci::oversubscription(port.links, index); ratio > 1)
    text += fmt::format(", its devices can demand {:.1f}x its capacity", *ratio);
  return text + (&link == port.slowest_hop() && port.links.size() > 1 ? ", slowest hop" : "");
}

std::string describe_device(const pci::Device& device) {
  std::vector<std::string> words{to_string(device.address)};
  for (const auto& named : device.kernel_names) words.push_back(named.name);
  const std::string product = std::string(trim(device.known_as.vendor + " " + device.known_as.product));
  if (!product.empty()) words.push_back(" " + product);
  if (device.known_as.product.empty() && device.id)
    words.push_back(fmt::format("[{:04x}:{:04x}]", device.id->first, device.id->second));
  if (!device.driver.empty()) words.push_back("(" + device.driver + ")");
  if (!device.iommu_mode.empty()) words.push_back(fmt::format(" IOMMU {}", device.iommu_mode));
  if (!device.holders.empty()) words.push_back(" held by " + pci::holders_text({&device}));
  return join(words, " ");
}

// The link that is nearest above a device, or none for one on a root bus.
std::optional<std::size_t> link_above(const Machine& machine, const Port& port, pci::Address address) {
  for (auto bridge = machine.tree.at(address).parent; bridge; bridge = machine.tree.at(*bridge).parent) {
    const auto link = std::ranges::find(port.links, *bridge, &pci::Link::upper);
    if (link != port.links.end()) return link - port.links.begin();
  }
  return std::nullopt;
}

std::string describe_below(const Machine& machine, const Port& port) {
  std::string text;
  const auto add_devices = [&](std::optional<std::size_t> link, std::size_t indent) {
    for (const pci::Device& device : port.devices) {
      if (link_above(machine, port, device.address) == link)
        text += fmt::format("{:{}}{}\n", "", indent, describe_device(device));
    }
  };
  add_devices(std::nullopt, 6);
  for (std::size_t i = 0; i < port.links.size(); ++i) {
    const pci::Link& link = port.links[i];
    const std::size_t indent = 6 + 4 * static_cast<std::size_t>(link.depth);
    text += fmt::format("{:{}}link {}\n", "", indent, describe_link(port, i));
    if (const auto ceiling = analysis::payload_ceiling(link, link.working_mode()); ceiling && link.carries_payload())
      text +=
          fmt::format("{:{}}ceiling {:.0f} MB/s; {}\n", "", indent + 5, *ceiling / 1e6, analysis::settings_text(link));
    if (machine.tree.at(link.lower).is_bridge()) {
      const bool is_switch = i + 1 < port.links.size() && port.links[i + 1].depth > link.depth;
      text += fmt::format("{:{}}{} {}\n", "", indent + 2, to_string(link.lower), is_switch ? "switch" : "bridge");
    }
    add_devices(i, indent + 2);
  }
  return text;
}

std::string describe_evidence(const Port& port) {
  if (port.mapping == Mapping::kUnknown) return "place unknown";
  const std::string_view source = port.mapping == Mapping::kKernel      ? "from the kernel"
                                  : port.mapping == Mapping::kRegisters ? "from a table"
                                  : port.mapping == Mapping::kConfig    ? "from the configuration"
                                                                        : "measured";
  switch (port.confirmation()) {
    case Confirmation::kByProbe:
      return port.mapping == Mapping::kMeasured ? "measured by the probe"
                                                : fmt::format("{}, confirmed by the probe", source);
    case Confirmation::kByTraffic:
      return port.mapping == Mapping::kMeasured ? "measured from its traffic"
                                                : fmt::format("{}, confirmed by its traffic", source);
    case Confirmation::kByLoad:
      return port.mapping == Mapping::kMeasured ? "measured with a load"
                                                : fmt::format("{}, confirmed by a load", source);
    case Confirmation::kContradicted:
      if (port.load_agrees() == false) return fmt::format("{}, CONTRADICTED by a load", source);
      return fmt::format("{}, CONTRADICTED by {}", source, port.probe_agrees() == false ? "the probe" : "its traffic");
    case Confirmation::kNone:
      break;
  }
  if (port.trust == Trust::kDoubted) return fmt::format("{}, DOUBTED", source);
  if (port.mapping != Mapping::kMeasured) return fmt::format("{}, not confirmed", source);
  return port.part ? "stack measured, part not confirmed" : "stack measured";
}

std::string describe_place(const Machine& machine, const Port& port) {
  if (port.kind == PortKind::kRootBus) return fmt::format("    on the root bus: {}\n", port.name);
  const bool is_root_port = port.kind == PortKind::kRootPort;
  const std::string part = port.part ? fmt::format("part {}", *port.part) : is_root_port ? "part unknown" : "all parts";
  std::string what = is_root_port ? "root port " + port.id : std::string(to_string(port.kind));
  if (is_root_port) what += port.is_empty_slot() ? ", empty" : ": " + port.name;
  if (machine.processor.parts_per_stack == 1) {
    if (port.kind == PortKind::kUnattributed) return fmt::format("    counted as a whole, as {}\n", port.id);
    return fmt::format("    {} [{}]\n", what, describe_evidence(port));
  }
  return fmt::format("    {}, {} [{}]\n", part, what, describe_evidence(port));
}

std::string introduction(const Machine& machine) {
  const ProcessorInfo& processor = machine.processor;
  if (machine.why_no_counters)
    return fmt::format("This machine's CPU counts no PCIe traffic: {}.\n", to_string(*machine.why_no_counters));
  if (processor.parts_per_stack == 1) {
    return fmt::format(
        "The CPU is {}. A stack is one of its root complexes, whose devices are counted together.\n"
        "The brackets say how pciemon knows which stack counts the port; 'pciemon verify' measures that.\n{}\n",
        processor.name, processor.rounding);
  }
  return fmt::format(
      "The CPU is {}. A stack is one of its I/O units, and a part is the channel of one root port in a stack.\n"
      "The brackets say how pciemon knows which stack and part count the port. The probe is a short\n"
      "read-only test at the start, which measures that.\n",
      processor.name);
}

Json mode_json(const pci::LinkMode& mode) {
  return {{"gigatransfers_per_second", mode.gigatransfers}, {"lanes", mode.lanes}};
}

Json settings_json(const pci::FunctionSettings& settings) {
  return {{"payload_bytes", settings.payload_bytes},
          {"best_payload_bytes", settings.best_payload_bytes},
          {"read_request_bytes", settings.read_request_bytes},
          {"extended_tags", settings.extended_tags},
          {"aspm_l0s", settings.aspm_l0s},
          {"aspm_l1", settings.aspm_l1},
          {"acs_redirects_peers", settings.redirects_peers}};
}

Json port_json(const Port& port) {
  Json json{{"port", port.id},
            {"kind", to_string(port.kind)},
            {"name", port.name},
            {"socket", nullptr},
            {"die", nullptr},
            {"stack", nullptr},
            {"part", port.part},
            {"mapping", to_string(port.mapping)},
            {"confirmed", nullptr},
            {"confirmed_by", nullptr},
            {"doubted", port.trust == Trust::kDoubted},
            {"capacity_bytes_per_second", port.capacity()},
            {"links", Json::array()},
            {"devices", Json::array()}};
  if (port.stack)
    json.update({{"socket", port.stack->die.socket}, {"die", port.stack->die.index}, {"stack", port.stack->unit}});
  if (port.confirmation() != Confirmation::kNone) {
    const bool by_probe = port.confirmation() == Confirmation::kByProbe || port.probe_agrees() == false;
    json.update({{"confirmed", port.confirmation() != Confirmation::kContradicted},
                 {"confirmed_by", port.load_agrees().has_value() ? "load"
                                  : by_probe                     ? "probe"
                                                                 : "traffic"}});
  }
  for (const pci::Link& link : port.links) {
    json["links"].push_back({{"upstream", to_string(link.upper)},
                             {"address", to_string(link.lower)},
                             {"switches_above", link.depth},
                             {"slot", link.slot},
                             {"current", mode_json(link.current)},
                             {"possible", mode_json(link.possible())},
                             {"asleep", link.asleep()},
                             {"narrowed", analysis::is_narrowed(link)},
                             {"state", analysis::state_text(link)},
                             {"inside_chip", link.inside_chip},
                             {"upstream_best", mode_json(link.upper_max)},
                             {"device_best", mode_json(link.lower_max)},
                             {"slowest", &link == port.slowest_hop()},
                             {"ceiling_bytes_per_second", analysis::payload_ceiling(link, link.working_mode())},
                             {"upstream_settings", link.settings ? settings_json(link.settings->upper) : Json()},
                             {"device_settings", link.settings ? settings_json(link.settings->lower) : Json()}});
  }
  for (const pci::Device& device : port.devices) {
    Json holders = Json::array();
    for (const auto& [kind, name] : pci::holders_of({&device})) holders.push_back({{"kind", kind}, {"name", name}});
    json["devices"].push_back({{"address", to_string(device.address)},
                               {"name", device.name()},
                               {"class", to_string(device.device_class)},
                               {"vendor", device.known_as.vendor},
                               {"product", device.known_as.product},
                               {"model", device.model},
                               {"serial", device.serial},
                               {"why_own_count_is_not_whole", device.own_count.why_not_whole},
                               {"driver", device.driver},
                               {"slot", device.slot},
                               {"numa_node", device.numa_node},
                               {"iommu_mode", device.iommu_mode},
                               {"holders", holders},
                               {"link", device.link ? Json(to_string(*device.link)) : Json()}});
  }
  return json;
}

}  // namespace

std::string topology_text(const Machine& machine, bool simulated) {
  std::string text = simulated ? "All data is simulated.\n" : "";
  text += introduction(machine);
  const Port* before = nullptr;
  for (const Port* port : in_place_order(machine)) {
    if (port->kind == PortKind::kUnattributed && port->part) continue;  // eight lines that say nothing
    const bool new_die = before == nullptr || !before->stack || !port->stack || before->stack->die != port->stack->die;
    if (port->stack && new_die) {
      text += fmt::format("socket {}{}\n", port->stack->die.socket,
                          machine.processor.dies_per_socket > 1 ? fmt::format(", die {}", port->stack->die.index) : "");
    }
    if (before == nullptr || before->stack != port->stack)
      text += port->stack ? fmt::format("  stack {}\n", port->stack->unit) : "stack unknown\n";
    text += describe_place(machine, *port) + describe_below(machine, *port);
    before = port;
  }
  for (const Fault& fault : analysis::missing_devices(machine))
    text += fmt::format("MISSING: {}\n", to_string(fault.in_full()));
  if (!machine.are_all_holders_known)
    text += "Note: which jobs, pods, guests and services hold the cards is not known; root on the host can see that\n";
  for (const Problem& problem : machine.mapping_problems) text += fmt::format("Note: {}\n", to_string(problem));
  return text;
}

std::string topology_json(const Machine& machine, bool simulated) {
  Json json{{"processor", machine.processor.name},
            {"simulated", simulated},
            {"all_holders_known", machine.are_all_holders_known},
            {"ports", Json::array()},
            {"notes", Json::array()}};
  for (const Problem& problem : machine.mapping_problems) json["notes"].push_back(to_string(problem));
  for (const Port* port : in_place_order(machine)) json["ports"].push_back(port_json(*port));
  return dump(json, 2);
}

}  // namespace pciemon::views
