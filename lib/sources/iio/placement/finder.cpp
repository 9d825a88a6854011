#include "iio/placement/finder.h"

#include <fmt/format.h>

#include <utility>

#include "host/log.h"
#include "iio/placement/integrated.h"
#include "iio/placement/placement.h"
#include "iio/probe.h"
#include "iio/stack_buses.h"
#include "pci/power.h"

namespace pciemon::iio {
namespace {

// The functions whose configuration space the probe reads: every CPU root port, also of an empty slot, and one
// function of the chipset or of an accelerator on each root bus. Those that a read would wake are left out.
std::vector<ProbeTarget> choose_probe_targets(const FileTree& sysfs, const Machine& machine) {
  std::vector<ProbeTarget> targets;
  std::set<pci::Bus> buses_with_an_engine;
  for (const auto& [address, function] : machine.tree) {
    if (function.parent || is_plumbing(function)) continue;
    const pci::Function* chipset = find_chipset(machine.tree, address.bus);
    const bool is_cpu_root_port =
        function.is_bridge() &&
        (chipset == nullptr || !belongs_to_chipset(function, *chipset, *uncore_of(machine).generation));
    // Integrated devices share parts, and the probe needs each part to count one target.
    const bool stands_for_integrated = chipset != nullptr
                                           ? &function == chipset
                                           : is_dma_engine(function) && buses_with_an_engine.insert(address.bus).second;
    if ((is_cpu_root_port || stands_for_integrated) && !pci::config_read_would_wake(sysfs, function))
      targets.push_back({address, root_bus_of(function)});
  }
  return targets;
}

class StackFinder final : public topology::PortFinder {
 public:
  StackFinder(const FileTree& sysfs, Prober prober) : sysfs_(sysfs), prober_(std::move(prober)) {}

  void find_counters(Machine& machine) override {
    uncore_ = discover_uncore(sysfs_, uncore_);
    machine.counter_units = uncore_;
    machine.processor = uncore_.processor();
    machine.why_no_counters = uncore_.absence;
    for (const auto& [id, cpu] : uncore_.stacks()) machine.stacks.push_back({.id = id, .cpu = cpu});
  }

  void place_ports(Machine& machine, const topology::Settings& settings) override {
    if (!evidence_ && !machine.why_no_counters)
      evidence_ = {read_stack_buses(sysfs_, uncore_, machine.tree), prober_(machine)};
    const auto evidence = evidence_.value_or(topology::MappingEvidence{});
    iio::place_ports(machine, evidence, settings, unshareable_);
    machine.probe = evidence.probe;
    for (const Stack& stack : machine.stacks) {
      if (!stack.may_share) unshareable_.insert(stack.id);
    }
  }

 private:
  const FileTree& sysfs_;
  Prober prober_;
  Uncore uncore_;
  std::optional<topology::MappingEvidence> evidence_;
  std::set<StackId> unshareable_;
};

}  // namespace

Prober live_prober(const FileTree& sysfs, perf::Perf& perf, std::uint64_t seed) {
  return [&sysfs, &perf, seed](const Machine& machine) {
    auto result = run_probe(sysfs, perf, uncore_of(machine), choose_probe_targets(sysfs, machine), seed);
    log::debug(fmt::format("the probe placed {} functions, with {} configuration reads and {} perf calls",
                           result.places.size(), result.reads, result.perf_calls));
    return result;
  };
}

std::unique_ptr<topology::PortFinder> make_port_finder(const FileTree& sysfs, Prober prober) {
  return std::make_unique<StackFinder>(sysfs, std::move(prober));
}

}  // namespace pciemon::iio
