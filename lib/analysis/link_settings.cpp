#include "analysis/link_settings.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/link_faults.h"

namespace pciemon::analysis {
namespace {

// Framing, sequence number, checksum, and a header with a 64-bit address.
constexpr double kPacketOverheadBytes = 24;

constexpr double kReadsInFlightWithoutExtendedTags = 32;
constexpr double kSecondsForARead = 1e-6;

double payload_share(int payload_bytes) { return payload_bytes / (payload_bytes + kPacketOverheadBytes); }

int payload_in_use(const pci::LinkSettings& settings) {
  return std::min(settings.upper.payload_bytes, settings.lower.payload_bytes);
}

// A packet may go from any device under a root port to any other, so all must use a size that each supports.
std::optional<int> best_common_payload(const Port& port) {
  std::optional<int> best;
  for (const pci::Link& link : port.links) {
    if (!link.settings) return std::nullopt;
    const int here = std::min(link.settings->upper.best_payload_bytes, link.settings->lower.best_payload_bytes);
    best = std::min(best.value_or(here), here);
  }
  return best;
}

// Traffic that a port both starts and receives has left one of its devices and turned round in the CPU.
bool peers_turn_round_in_the_cpu(const ChannelTraffic* traffic) {
  const auto has_moved = [&](Flow flow) { return traffic->flows.at(flow) && traffic->flows.at(flow)->bytes > 0; };
  return traffic != nullptr &&
         ((has_moved(kPeerWrite) && has_moved(kWrittenByPeer)) || (has_moved(kPeerRead) && has_moved(kReadByPeer)));
}

std::optional<Problem> payload_fault(const pci::LinkSettings& settings, std::optional<int> best) {
  if (settings.lower.payload_bytes > settings.upper.payload_bytes) {
    return Problem{.cause = fmt::format("its payload size of {} B is above the {} B of the port above it, which causes "
                                        "errors",
                                        settings.lower.payload_bytes, settings.upper.payload_bytes),
                   .remedy = "boot with pci=pcie_bus_safe, or update the firmware"};
  }
  if (best <= payload_in_use(settings)) return std::nullopt;
  return Problem{.cause = fmt::format("its payload size is {} B, and all devices of its port support {} B, which would "
                                      "carry {:.0f} % more",
                                      payload_in_use(settings), *best,
                                      100 * (payload_share(*best) / payload_share(payload_in_use(settings)) - 1)),
                 .remedy = "raise Max Payload Size in the firmware, or boot with pci=pcie_bus_safe"};
}

std::optional<Problem> tags_fault(const pci::Link& link, const pci::FunctionSettings& device) {
  const double most = kReadsInFlightWithoutExtendedTags * device.read_request_bytes / kSecondsForARead;
  if (link.leads_to_switch || device.extended_tags || !device.supports_extended_tags || link.capacity() <= most)
    return std::nullopt;
  return Problem{
      .cause = fmt::format("its extended tags are off, which holds its reads to about {:.0f} GB/s", most / 1e9),
      .remedy = "enable extended tags in the firmware, unless dmesg says that the kernel turned them off"};
}

// A GPU and an RDMA card share a switch in order to talk directly. Guests need the isolation.
bool is_built_for_gpudirect(const Machine& machine, const Port& port) {
  const auto any = [&](auto holds) { return std::ranges::any_of(port.devices, holds); };
  return !machine.processor.is_under_hypervisor && any([](const pci::Device& device) {
    return device.device_class == pci::DeviceClass::kGpu;
  }) && any([](const pci::Device& device) {
    return std::ranges::count(device.kernel_names, "infiniband", &pci::KernelName::subsystem) > 0;
  }) && !any([](const pci::Device& device) { return device.driver.find("vfio") != std::string::npos; });
}

std::optional<Problem> redirection_fault(const Snapshot& snapshot, const Port& port) {
  const bool redirects = std::ranges::any_of(port.links, [](const pci::Link& link) {
    return link.depth > 0 && link.carries_payload() && link.settings && link.settings->upper.redirects_peers;
  });
  if (!redirects ||
      !(is_built_for_gpudirect(*snapshot.machine, port) || peers_turn_round_in_the_cpu(snapshot.channel_of(port))))
    return std::nullopt;
  return Problem{Problem::Kind::kLink, label_of(*snapshot.machine, port, port.links.front()),
                 "ACS sends its traffic between neighbours up through the CPU, which slows GPUDirect or makes it hang",
                 "turn ACS redirection off on that switch, unless virtual machines need the isolation"};
}

}  // namespace

std::optional<double> payload_ceiling(const pci::Link& link, const pci::LinkMode& mode) {
  if (!link.settings || !mode.line_rate()) return std::nullopt;
  return *mode.line_rate() * payload_share(payload_in_use(*link.settings));
}

std::optional<double> payload_ceiling(const Port& port) {
  if (!port.capacity()) return std::nullopt;
  const auto ceiling_of = [](const pci::Link& link) { return payload_ceiling(link, link.working_mode()); };
  const pci::Link* hop = pci::slowest_hop(port.links, ceiling_of);
  return hop != nullptr ? ceiling_of(*hop) : std::nullopt;
}

std::string settings_text(const pci::Link& link) {
  if (!link.settings || link.inside_chip) return {};
  const pci::FunctionSettings& device = link.settings->lower;
  std::string text = fmt::format("payload {} B", payload_in_use(*link.settings));
  if (!link.leads_to_switch) {
    text += fmt::format(", read requests {} B, {}extended tags", device.read_request_bytes,
                        device.extended_tags ? "" : "no ");
  }
  text += fmt::format(", ASPM{}{}{}", device.aspm_l0s ? " L0s" : "", device.aspm_l1 ? " L1" : "",
                      device.aspm_l0s || device.aspm_l1 ? "" : " off");
  return text + (link.settings->upper.redirects_peers ? ", ACS redirects peers" : "");
}

std::vector<Problem> settings_faults(const Snapshot& snapshot, const Port& port) {
  std::vector<Problem> faults;
  if (port.kind != PortKind::kRootPort) return faults;
  const auto best_payload = best_common_payload(port);
  for (const pci::Link& link : port.links) {
    if (!link.settings || !link.carries_payload()) continue;
    for (const auto& fault : {payload_fault(*link.settings, best_payload), tags_fault(link, link.settings->lower)}) {
      if (fault)
        faults.push_back({Problem::Kind::kLink, label_of(*snapshot.machine, port, link), fault->cause, fault->remedy});
    }
  }
  if (const auto fault = redirection_fault(snapshot, port)) faults.push_back(*fault);
  return faults;
}

}  // namespace pciemon::analysis
