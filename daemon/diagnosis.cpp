#include "diagnosis.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "views/status.h"

namespace pciemon {
namespace {

using iio::Absence;
using Findings = std::vector<Finding>;

// Messages give the cause, and after a semicolon the remedy.
Finding from_message(Finding::Verdict verdict, std::string check, const std::string& message) {
  const auto cut = message.find("; ");
  return {verdict, std::move(check), message.substr(0, cut), cut == std::string::npos ? "" : message.substr(cut + 2)};
}

std::vector<int> version_numbers(std::string_view release) {
  std::vector<int> numbers;
  for (const auto piece : split(release.substr(0, release.find_first_not_of("0123456789.")), '.')) {
    numbers.push_back(parse_integer<int>(piece).value_or(0));
  }
  return numbers;
}

// Each of these four needs the one before it.
void check_platform(const iio::Uncore& uncore, const std::string& release, Findings& findings) {
  const iio::Generation& generation = *uncore.generation;
  Absence cause = uncore.absence_cause;
  std::string absence = uncore.absence;
  // A vendor's kernel may have the driver backported, so its version counts only when the units are missing.
  if (cause == Absence::kDriver && !release.empty() &&
      version_numbers(release) < version_numbers(generation.first_kernel)) {
    cause = Absence::kKernel;
    absence = iio::kernel_too_old(generation);
  }
  const std::array<std::pair<Absence, Finding>, 4> checks{{
      {Absence::kProcessor,
       {Finding::kOk, "CPU",
        uncore.cpu ? fmt::format("{} (model {:#x})", generation.name, uncore.cpu->model) : "unknown"}},
      {Absence::kHypervisor, {Finding::kOk, "hypervisor", "none hides the counters"}},
      {Absence::kKernel, {Finding::kOk, "kernel", release.empty() ? "its version is not known" : "Linux " + release}},
      {Absence::kDriver, {Finding::kOk, "driver", fmt::format("{} uncore_iio units", uncore.iio.size())}},
  }};
  for (const auto& [failure, passed] : checks) {
    findings.push_back(cause == failure ? from_message(Finding::kFailure, passed.check, absence) : passed);
    if (cause == failure) return;
  }
}

void check_opening(const sampling::Snapshot& counted, Findings& findings) {
  if (counted.trouble_number == EMFILE)
    return findings.push_back(from_message(Finding::kFailure, "descriptors", counted.trouble));
  findings.push_back({Finding::kOk, "descriptors", "the limit on open files is enough"});
  const bool refused = counted.trouble_number == EACCES || counted.trouble_number == EPERM;
  if (!counted.counters_up)
    return findings.push_back(from_message(Finding::kFailure, refused ? "privilege" : "counters", counted.trouble));
  findings.push_back({Finding::kOk, "privilege", "the counters open"});
}

Finding check_rivals(const sampling::Snapshot& counted, const FileTree& procfs) {
  const auto is_pcm = [&](const std::string& entry) {
    const std::string name = parse_integer<int>(entry) ? procfs.read(entry + "/comm").value_or("") : "";
    return name == "pcm" || name.starts_with("pcm-");
  };
  if (counted.statistics.impossible_counts > 0 || std::ranges::any_of(procfs.list(""), is_pcm)) {
    return {Finding::kWarning, "rivals",
            "a tool such as Intel PCM writes the counter registers directly, which spoils counts",
            "stop it while pciemon runs"};
  }
  std::vector<std::string> crowded;
  for (const auto& traffic : counted.traffic) {
    const auto& reads = *traffic.flows[iio::kDmaRead];
    if (to_seconds(reads.observed) < 0.9 * to_seconds(reads.planned)) crowded.push_back(traffic.port->id);
  }
  if (crowded.empty()) return {Finding::kOk, "rivals", "no other program has the counters"};
  return {Finding::kWarning, "rivals", "another perf user shares the counters of " + join(crowded, ", "),
          "if that is the pciemon service, all is well; otherwise stop it, or accept rougher estimates"};
}

void check_confirmation(const topology::Machine& machine, Findings& findings) {
  std::vector<std::string> confirmed;
  std::vector<std::string> unconfirmed;
  for (const topology::Port& port : machine.ports) {
    if (!port.is_populated_root_port() || port.mapping == iio::Mapping::kUnknown) continue;
    if (port.confirmation() == topology::Confirmation::kByProbe) confirmed.push_back(port.id);
    if (port.confirmation() == topology::Confirmation::kNone) unconfirmed.push_back(port.id);
  }
  if (!confirmed.empty()) {
    findings.push_back({Finding::kOk, "mapping",
                        fmt::format("the probe confirmed which counter sees {}{}", join(confirmed, ", "),
                                    machine.probe_refutes_published
                                        ? ". The published stack numbers are wrong for this machine, and are not used"
                                        : "")});
  }
  if (!unconfirmed.empty()) {
    findings.push_back({Finding::kWarning, "mapping",
                        fmt::format("no measurement confirms which counter sees {}, because {}",
                                    join(unconfirmed, ", "), machine.probe.why_incomplete),
                        "check each with 'pciemon identify --device NAME' before you rely on its figures"});
  }
}

void check_unexplained_traffic(const sampling::Snapshot& snapshot, Findings& findings) {
  std::vector<std::string> places;
  for (const sampling::PortTraffic& traffic : snapshot.traffic) {
    if (traffic.port->believed_empty) places.push_back(traffic.port->id);
  }
  if (places.empty()) return;
  const bool integrated_unplaced = std::ranges::any_of(snapshot.machine->ports, [](const topology::Port& port) {
    return port.kind != topology::PortKind::kRootPort && !port.stack;
  });
  findings.push_back(
      {Finding::kWarning, "mapping",
       fmt::format("there is traffic on {}, where no device is known. That is a sign of a wrong mapping{}",
                   join(places, ", "),
                   integrated_unplaced ? ", unless it is the chipset or an accelerator, whose stack is unknown" : ""),
       "find its device with 'pciemon identify --device NAME', which prints the configuration that corrects it"});
}

void check_mapping(const sampling::Snapshot& snapshot, Findings& findings) {
  check_confirmation(*snapshot.machine, findings);
  for (const auto& note : snapshot.machine->notes) findings.push_back(from_message(Finding::kWarning, "mapping", note));
  check_unexplained_traffic(snapshot, findings);
}

void check_links(const sampling::Snapshot& snapshot, Findings& findings) {
  const auto has_links = [](const topology::Port& port) { return !port.links.empty(); };
  if (std::ranges::none_of(snapshot.machine->ports, has_links))
    return findings.push_back({Finding::kNotChecked, "links", "no device is behind a root port"});
  const std::size_t before = findings.size();
  for (const views::PortStatus& port : views::describe(snapshot, false).ports) {
    for (const auto& fault : port.faults) {
      findings.push_back({Finding::kWarning, "links", fmt::format("{}: {}", port.name, fault),
                          "check how the slot is wired and set up, and reseat the card, riser or cable"});
    }
  }
  if (findings.size() == before)
    findings.push_back({Finding::kOk, "links", "none is narrowed, slow under load, or prone to errors"});
}

}  // namespace

std::optional<std::string> read_kernel_release(const FileTree& procfs) { return procfs.read("sys/kernel/osrelease"); }

std::vector<Finding> diagnose(const sampling::Snapshot& snapshot, const FileTree& procfs, bool has_counted) {
  const topology::Machine& machine = *snapshot.machine;
  Findings findings;
  check_platform(machine.uncore, printable(read_kernel_release(procfs).value_or("")), findings);
  if (!machine.uncore.iio.empty()) {
    if (has_counted) {
      check_opening(snapshot, findings);
    } else {
      findings.push_back(
          {Finding::kNotChecked, "counters", "a capture cannot tell of privilege, descriptors or rivals"});
    }
    check_mapping(snapshot, findings);
    if (has_counted && snapshot.counters_up) findings.push_back(check_rivals(snapshot, procfs));
  }
  check_links(snapshot, findings);
  return findings;
}

}  // namespace pciemon
