#include "run/remarks.h"

#include <fmt/format.h>

#include <algorithm>

#include "host/text.h"

namespace pciemon::run {
namespace {

constexpr double kNearlyTheWholeRun = 0.8;
// Five times what `record` asks for.
constexpr double kLongestOrdinaryStepSeconds = 0.5;

}  // namespace

std::string rate_text(double bytes_per_second) { return fmt::format("{:.0f} MB/s", bytes_per_second / 1e6); }

std::vector<std::string> remarks_on_faults(const Timeline& run, const Totals& totals,
                                           const std::set<std::string>& explained) {
  std::vector<std::string> remarks;
  for (const PortTotals& port : totals.ports) {
    const PathHistory& history = run.histories.at(port.path.port());
    std::set<std::pair<FaultKind, std::string>> seen;
    for (auto entry = history.rbegin(); entry != history.rend(); ++entry) {
      for (const Fault& fault : entry->second.faults) {
        const bool is_over = entry != history.rbegin();
        const bool is_new = seen.emplace(fault.kind, fault.problem.object).second;
        const bool is_degraded = fault.kind == FaultKind::kNarrowed || fault.kind == FaultKind::kSlow;
        if ((is_new || !is_over) && !(is_degraded && explained.contains(fault.problem.object)))
          remarks.push_back((is_over ? "For a part of the run, " : "") + summary_of(fault.problem) + ".");
      }
    }
  }
  return remarks;
}

std::vector<std::string> remarks_on_figures(const Timeline& run, const Totals& totals) {
  std::map<std::string, std::vector<std::string>> names_by_remark;
  std::vector<std::string> translated_gpus;
  for (const PortTotals& port : totals.ports) {
    for (const analysis::PathDevice& device : port.path.devices) {
      if (device.is_of_class(pci::DeviceClass::kGpu) && (device.iommu_mode == "strict" || device.iommu_mode == "lazy"))
        translated_gpus.push_back(device.name);
    }
    const auto note = [&](const std::string& remark) { names_by_remark[remark].push_back(port.path.name()); };
    const auto was_doubted = [](const auto& entry) { return entry.second.trust == Trust::kDoubted; };
    const Duration left_out = port.left_out();
    if (left_out > Duration::zero()) note(fmt::format("{:.1f} s are left out of the figures of", to_seconds(left_out)));
    if (to_seconds(port.time) < kNearlyTheWholeRun * run.seconds())
      note(fmt::format("The run has only {:.1f} s of", to_seconds(port.time)));
    if (port.path.source == FigureSource::kOwnCounts) note("The devices' own counts give the figures of");
    if (!port.path.included_in.empty())
      note("The total counts each byte once, although a row without a port also has those of");
    if (port.path.trust == Trust::kUnconfirmed) note("No measurement confirms which counter sees");
    if (std::ranges::any_of(run.histories.at(port.path.port()), was_doubted))
      note("The CPU's counts came into doubt, and any from before that may be another port's, for");
  }
  if (translated_gpus.size() > 1)
    names_by_remark["The IOMMU translates addresses, which can slow direct transfers, for"] = translated_gpus;
  std::vector<std::string> remarks;
  remarks.reserve(names_by_remark.size() + 1);
  for (const auto& [remark, names] : names_by_remark)
    remarks.push_back(fmt::format("{} {}.", remark, names_text(names)));
  const double late = run.seconds_of(
      run.steps_where([&](std::size_t step) { return run.seconds_of(step) > kLongestOrdinaryStepSeconds; }));
  if (late != 0) {
    remarks.push_back(fmt::format(
        "Readings came late for {:.1f} of the {:.1f} s. Bursts are blurred there, and the recording may be longer than "
        "the run.",
        late, run.seconds()));
  }
  return remarks;
}

}  // namespace pciemon::run
