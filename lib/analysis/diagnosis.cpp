#include "analysis/diagnosis.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/link_faults.h"
#include "analysis/link_settings.h"
#include "model/rates.h"

namespace pciemon::analysis {
namespace {

using Findings = std::vector<Finding>;

Finding finding_of(Finding::Verdict verdict, std::string check, const Problem& problem) {
  return {verdict, std::move(check), summary_of(problem), problem.remedy};
}

std::vector<int> version_numbers(std::string_view release) {
  std::vector<int> numbers;
  for (const auto piece : split(release.substr(0, release.find_first_not_of("0123456789.")), '.')) {
    numbers.push_back(parse_integer<int>(piece).value_or(0));
  }
  return numbers;
}

// Each of these four needs the one before it.
void check_platform(const Machine& machine, const std::string& release, Findings& findings) {
  using Kind = Problem::Kind;
  const ProcessorInfo& processor = machine.processor;
  std::optional<Problem> absence = machine.why_no_counters;
  // A vendor's kernel may have the driver backported, so its version counts only when the units are missing.
  if (absence && absence->kind == Kind::kDriver && !release.empty() &&
      version_numbers(release) < version_numbers(processor.first_kernel)) {
    absence = kernel_too_old(processor);
  }
  const std::array<std::pair<Kind, Finding>, 4> checks{{
      {Kind::kProcessor,
       {Finding::kOk, "CPU",
        processor.model ? fmt::format("the CPU is {} (model {:#x})", processor.name, *processor.model)
                        : "the CPU is not known"}},
      {Kind::kHypervisor, {Finding::kOk, "hypervisor", "no hypervisor hides the counters"}},
      {Kind::kKernel,
       {Finding::kOk, "kernel",
        release.empty() ? "the kernel's version is not known" : "the kernel is Linux " + release}},
      {Kind::kDriver,
       {Finding::kOk, "driver", fmt::format("the driver offers {} {}", processor.counter_units, processor.units_are)}},
  }};
  for (const auto& [failure, passed] : checks) {
    if (absence && absence->kind == failure)
      return findings.push_back(finding_of(Finding::kFailure, passed.check, *absence));
    findings.push_back(passed);
  }
}

const char* check_that_finds(const Problem& problem) {
  if (problem.kind == Problem::Kind::kDescriptors) return "descriptors";
  if (problem.kind == Problem::Kind::kPrivilege) return "privilege";
  return problem.kind == Problem::Kind::kSpoiledCounts ? "rivals" : "counters";
}

void check_opening(const Snapshot& counted, Findings& findings) {
  if (std::ranges::count(counted.problems, Problem::Kind::kDescriptors, &Problem::kind) == 0)
    findings.push_back({Finding::kOk, "descriptors", "the limit on open files is high enough"});
  for (const Problem& problem : counted.problems) {
    findings.push_back(finding_of(Finding::kFailure, check_that_finds(problem), problem));
  }
  if (counted.counters_up()) findings.push_back({Finding::kOk, "privilege", "this process may open the counters"});
}

Finding what_the_daemon_counts(const Status& status) {
  if (status.counts_nothing_on_purpose) return {Finding::kNotChecked, "counters", "in the daemon, " + status.trouble};
  if (!status.trouble.empty()) return {Finding::kFailure, "counters", "the daemon says: " + status.trouble};
  return {Finding::kOk, "counters", "the daemon counts the traffic; to check its mapping too, run this as root"};
}

Finding check_rivals(const Snapshot& counted, const HostFacts& host) {
  const auto is_pcm = [](const std::string& name) { return name == "pcm" || name.starts_with("pcm-"); };
  if (counted.statistics.impossible_counts > 0 || std::ranges::any_of(host.process_names, is_pcm)) {
    return {Finding::kWarning, "rivals",
            "a tool such as Intel PCM or AMD uProf writes the counter registers directly, which spoils counts",
            "stop that tool while pciemon runs"};
  }
  std::vector<std::string> crowded;
  for (const auto& traffic : counted.channels) {
    const auto& reads = *traffic.flows[kDmaRead];
    if (to_seconds(reads.observed) < 0.9 * to_seconds(reads.planned)) crowded.push_back(traffic.port->id);
  }
  if (crowded.empty()) return {Finding::kOk, "rivals", "no other program is using the counters"};
  if (host.of_the_daemon) return {Finding::kOk, "rivals", "the pciemon service is counting too"};
  return {Finding::kWarning, "rivals", "another perf user shares the counters of " + join(crowded, ", "),
          "stop it, or accept rougher estimates"};
}

void check_confirmation(const Machine& machine, Findings& findings) {
  std::map<Confirmation, std::vector<std::string>> ports;
  for (const Port& port : machine.ports) {
    if (!port.is_populated_root_port() || port.mapping == Mapping::kUnknown) continue;
    if (port.confirmation() != Confirmation::kNone || port.trust != Trust::kDoubted)
      ports[port.confirmation()].push_back(port.id);
  }
  if (const auto& confirmed = ports[Confirmation::kByProbe]; !confirmed.empty()) {
    findings.push_back({Finding::kOk, "mapping",
                        fmt::format("the probe confirmed which counter sees {}{}", join(confirmed, ", "),
                                    machine.probe_refutes_published
                                        ? ". The published stack numbers are wrong for this machine, and are not used"
                                        : "")});
  }
  if (const auto& seen_in_traffic = ports[Confirmation::kByTraffic]; !seen_in_traffic.empty()) {
    findings.push_back({Finding::kOk, "mapping",
                        "the devices' own bytes confirmed which counter sees " + join(seen_in_traffic, ", ")});
  }
  if (const auto& loaded = ports[Confirmation::kByLoad]; !loaded.empty())
    findings.push_back({Finding::kOk, "mapping", "'pciemon verify' proved which counter sees " + join(loaded, ", ")});
  if (const auto& unconfirmed = ports[Confirmation::kNone]; !unconfirmed.empty()) {
    findings.push_back({Finding::kWarning, "mapping",
                        fmt::format("no measurement confirms which counter sees {}, because {}",
                                    join(unconfirmed, ", "), machine.probe.why_incomplete),
                        "run 'pciemon verify' before you rely on their figures"});
  }
}

void check_mapping(const Snapshot& snapshot, Findings& findings) {
  check_confirmation(*snapshot.machine, findings);
  for (const Problem& problem : snapshot.machine->mapping_problems)
    findings.push_back(finding_of(Finding::kWarning, "mapping", problem));

  std::vector<std::string> places;  // with traffic that no device explains
  for (const ChannelTraffic& traffic : snapshot.channels) {
    if (traffic.port->believed_empty) places.push_back(traffic.port->id);
  }
  if (places.empty()) return;
  const bool integrated_unplaced = std::ranges::any_of(snapshot.machine->ports, [](const Port& port) {
    return (port.kind == PortKind::kChipset || port.kind == PortKind::kAccelerator) && !port.stack;
  });
  findings.push_back(
      {Finding::kWarning, "mapping",
       fmt::format("there is traffic on {}, where no device is known. That is a sign of a wrong mapping{}",
                   join(places, ", "),
                   integrated_unplaced ? ", unless it is the chipset or an accelerator, whose stack is unknown" : ""),
       "find its device with 'pciemon identify --device NAME', which prints the configuration that corrects it"});
}

void check_links(const Snapshot& snapshot, Findings& findings) {
  const std::vector<Fault> faults = all_faults(snapshot);
  if (const auto& problem = snapshot.machine->why_devices_are_forgotten)
    findings.push_back(finding_of(Finding::kWarning, "devices", *problem));
  for (const Fault& fault : faults) findings.push_back(finding_of(Finding::kWarning, "links", fault.in_full()));
  std::size_t links = 0;
  std::size_t without_error_counts = 0;
  for (const Port& port : snapshot.machine->ports) {
    links += port.links.size();
    for (const pci::Link& link : port.links)
      without_error_counts += link.carries_payload() && !link.kernel_handles_errors ? 1U : 0U;
  }
  if (faults.empty() && links == 0)
    findings.push_back({Finding::kNotChecked, "links", "no device is behind a root port"});
  if (faults.empty() && links > 0) {
    findings.push_back({Finding::kOk, "links",
                        without_error_counts > 0 ? "no link is down, narrowed, or slow under load"
                                                 : "no link is down, narrowed, slow under load, or prone to errors"});
  }
  if (without_error_counts > 0) {
    findings.push_back(
        {Finding::kNotChecked, "errors",
         fmt::format("the errors of {} of {} links cannot be seen, because Linux does not handle them",
                     without_error_counts, links),
         "look in the BMC's event log, or let the firmware hand PCIe errors (AER) to the operating system"});
  }
}

void check_settings(const Snapshot& snapshot, Findings& findings) {
  const std::size_t before = findings.size();
  bool any_is_known = false;
  for (const Port& port : snapshot.machine->ports) {
    any_is_known = any_is_known ||
                   std::ranges::any_of(port.links, [](const pci::Link& link) { return link.settings.has_value(); });
    for (const Problem& fault : settings_faults(snapshot, port))
      findings.push_back(finding_of(Finding::kWarning, "settings", fault));
  }
  if (findings.size() > before) return;
  findings.push_back(
      any_is_known ? Finding{Finding::kOk, "settings", "no payload size, tag or ACS setting throttles a link"}
                   : Finding{Finding::kNotChecked, "settings", "no link's settings could be read, which takes root"});
}

Finding what_works_without_counters(const Machine& machine) {
  std::size_t cards = 0;
  std::size_t counting = 0;
  for (const Port& port : machine.ports) {
    cards += static_cast<std::size_t>(std::ranges::count_if(port.devices, &pci::Device::moves_data));
    counting += static_cast<std::size_t>(std::ranges::count_if(port.devices, &pci::Device::counts_itself));
  }
  return {
      Finding::kOk, "own counts",
      fmt::format("{} of {} devices count their own bytes, which top, stat, record and the metrics show. Link health, "
                  "missing devices and 'pciemon check' work too",
                  counting, std::max(cards, counting))};
}

void check_own_counts(const Snapshot& snapshot, Findings& findings) {
  for (const LinkFigure& figure : snapshot.links) {
    if (figure.link == nullptr || figure.link->leads_to_switch || figure.why_silence_proves_nothing.empty()) continue;
    if (std::ranges::any_of(devices_below(*snapshot.machine, *figure.port, *figure.link), &pci::Device::counts_itself))
      findings.push_back(
          {Finding::kNotChecked, "own counts", figure.why_silence_proves_nothing + ", so it is never called idle"});
  }
}

void check_gpus(const Snapshot& snapshot, const HostFacts& host, Findings& findings) {
  constexpr double kTellingPeerBytesPerSecond = 50e6;
  std::size_t translated = 0;
  bool has_nvidia = false;
  std::vector<std::string> with_peer_traffic;
  for (const Port& port : snapshot.machine->ports) {
    for (const pci::Device& device : port.devices) {
      if (device.device_class != pci::DeviceClass::kGpu) continue;
      translated += device.iommu_mode == "strict" || device.iommu_mode == "lazy" ? 1U : 0U;
      has_nvidia = has_nvidia || device.driver == "nvidia";
    }
    if (const ChannelTraffic* channel = snapshot.channel_of(port);
        channel != nullptr && is_busy(peer_rates(*channel), kTellingPeerBytesPerSecond))
      with_peer_traffic.push_back(port.name);
  }
  if (!with_peer_traffic.empty()) {
    findings.push_back({Finding::kWarning, "peers",
                        "peer traffic goes through the CPU at " + join(with_peer_traffic, "; "),
                        "pair each GPU with a card on its own switch; 'pciemon record' and 'report' name both ends"});
  }
  if (translated > 1 && !snapshot.machine->processor.is_under_hypervisor) {
    findings.push_back(
        {Finding::kOk, "GPUs",
         fmt::format("the IOMMU translates the addresses of {} GPUs. If their direct transfers are slow, try iommu=pt",
                     translated)});
  }
  if (has_nvidia && !host.service_reads_nvml) {
    findings.push_back({Finding::kNotChecked, "GPUs", "the service does not read the GPUs' own counters",
                        "set counting.nvml, and install the drop-in /usr/share/pciemon/nvml.conf; in the Helm chart, "
                        "set nvml.enabled"});
  }
}

}  // namespace

Diagnosis diagnose(const Snapshot& snapshot, const HostFacts& host) {
  Findings findings;
  check_platform(*snapshot.machine, host.kernel_release, findings);
  if (!snapshot.machine->why_no_counters) {
    const bool lacks_privilege = std::ranges::count(snapshot.problems, Problem::Kind::kPrivilege, &Problem::kind) > 0;
    if (lacks_privilege && host.of_the_daemon) {
      findings.push_back(what_the_daemon_counts(*host.of_the_daemon));
    } else if (host.has_counted) {
      check_opening(snapshot, findings);
    } else {
      findings.push_back(
          {Finding::kNotChecked, "counters", "a capture does not show whether the counters can be opened"});
    }
    if (!lacks_privilege || !host.of_the_daemon) check_mapping(snapshot, findings);
    if (host.has_counted && snapshot.counters_up()) findings.push_back(check_rivals(snapshot, host));
  } else {
    findings.push_back(what_works_without_counters(*snapshot.machine));
  }
  check_own_counts(snapshot, findings);
  check_links(snapshot, findings);
  check_settings(snapshot, findings);
  check_gpus(snapshot, host, findings);
  return {findings, host.has_counted};
}

}  // namespace pciemon::analysis
