#pragma once

#include <functional>
#include <memory>

#include "topology/stack_map.h"
#include "topology/survey.h"

namespace pciemon::topology {

/// Supplies the probe's result: by running it, or from a capture.
using Prober = std::function<ProbeResult(const Survey&)>;

/// A prober that runs the probe. The arguments must outlive it.
Prober live_prober(const FileTree& sysfs, perf::Perf& perf, std::uint64_t seed);

/// Describes the machine, again and again, remembering what can be read only once or only at times.
class Surveyor {
 public:
  Surveyor(const FileTree& sysfs, const FileTree& procfs, Prober prober, pci::ProductNames names = pci::ProductNames())
      : sysfs_(sysfs), procfs_(procfs), prober_(std::move(prober)), names_(std::move(names)) {}

  /// The first survey that finds counter units also reads the registers and runs the probe, which need privilege.
  /// Each mapping problem is logged once. Throws Error if sysfs cannot be read, and then remembers nothing of it.
  std::shared_ptr<const Survey> survey(const Settings& settings);

  /// Has the first survey that finds counter units ask for the findings of an earlier run.
  void recall_with(std::function<TrafficFindings(const Survey&)> recall) { recall_ = std::move(recall); }
  /// Has each survey ask for the devices that the host should have. With no answer, the last survey's stand.
  void recall_devices_with(std::function<std::optional<std::vector<KnownDevice>>()> recall) {
    recall_devices_ = std::move(recall);
  }
  /// Replaces the findings, from the next survey on.
  void learn(TrafficFindings findings) { evidence_.value().traffic = std::move(findings); }

  /// Whether devices or CPUs came or went since the last survey. Far cheaper than a survey.
  [[nodiscard]] bool inventory_changed() const { return read_inventory() != inventory_; }

 private:
  [[nodiscard]] std::vector<std::string> read_inventory() const;
  void find_class_devices(bool same_inventory);
  void add_nvidia_name(const Port& before, pci::Device& device) const;
  void describe(const pci::Tree& tree, const pci::Slots& slots, const Port& before, Port& port) const;
  void add_slow_facts(const Port& before, const Port& port, pci::Device& device) const;

  const FileTree& sysfs_;
  const FileTree& procfs_;
  Prober prober_;
  std::function<TrafficFindings(const Survey&)> recall_ = [](const Survey&) { return TrafficFindings{}; };
  std::function<std::optional<std::vector<KnownDevice>>()> recall_devices_ = [] { return std::nullopt; };
  pci::ProductNames names_;
  std::optional<MappingEvidence> evidence_;
  std::set<StackId> unshareable_;
  std::vector<std::string> inventory_;
  std::vector<pci::ClassDevice> listed_class_devices_;
  pci::ClassDevicesByFunction class_devices_;
  std::shared_ptr<const Survey> previous_ = std::make_shared<Survey>();
  unsigned surveys_ = 0;
};

}  // namespace pciemon::topology
