#include "iio/placement/finder.h"

#include <fmt/format.h>

#include <utility>

#include "host/log.h"
#include "iio/placement/placement.h"

namespace pciemon::iio {
namespace {

// A load places a port as the probe does. Where the two differ on a root bus, the load is right.
void add_proofs(const Machine& machine, ProbeResult& probe) {
  const auto bus_of = [&](pci::Address port) {
    const auto function = machine.tree.find(port);
    return function != machine.tree.end() ? pci::root_bus_of(function->second) : port.bus;
  };
  for (const auto& proof : machine.proofs.places) {
    std::erase_if(probe.places, [&](const auto& probed) {
      return bus_of(probed.first) == bus_of(proof.first) && probed.second.stack != proof.second.stack;
    });
    probe.places[proof.first] = proof.second;
  }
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
    if (!evidence_ && !uncore_.iio.empty())
      evidence_ = {read_stack_buses(sysfs_, uncore_, machine.tree), prober_(machine)};
    MappingEvidence evidence = evidence_.value_or(MappingEvidence{});
    evidence.traffic = machine.traffic_findings;
    add_proofs(machine, evidence.probe);
    iio::place_ports(machine, evidence, settings, unshareable_);
    machine.probe = evidence_ ? evidence_->probe : ProbeResult{};
    for (Port& port : machine.ports) {
      if (!port.address || !machine.proofs.places.contains(*port.address)) continue;
      port.seen_under_load = std::exchange(port.measured, std::nullopt);
      const auto probed = machine.probe.places.find(*port.address);
      if (probed != machine.probe.places.end() && probed->second == port.seen_under_load)
        port.measured = probed->second;
    }
    for (const Stack& stack : machine.stacks) {
      if (!stack.may_share) unshareable_.insert(stack.id);
    }
  }

 private:
  const FileTree& sysfs_;
  Prober prober_;
  Uncore uncore_;
  std::optional<MappingEvidence> evidence_;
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
