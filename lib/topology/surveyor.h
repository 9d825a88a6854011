#pragma once

#include <functional>
#include <memory>
#include <set>
#include <utility>

#include "pci/product_data.h"
#include "topology/port_finder.h"

namespace pciemon::topology {

/// Where the files are read that a driver fills by asking its device, and that hang if the device does.
struct SlowFiles {
  std::shared_ptr<const FileTree> sysfs;  ///< Without it, the speeds of network cables stay unknown.
  std::shared_ptr<const FileTree> procfs;
};

/// Describes the machine, again and again, remembering what can be read only once or only at times.
class Surveyor {
 public:
  Surveyor(const FileTree& sysfs, const FileTree& procfs, std::unique_ptr<PortFinder> finder,
           pci::ProductNames names = pci::ProductNames())
      : sysfs_(sysfs), procfs_(procfs), finder_(std::move(finder)), names_(std::move(names)) {}

  /// The first survey that finds counter units also measures the mapping, which needs privilege.
  /// Each mapping problem is logged once. Throws Error if sysfs cannot be read, and then remembers nothing of it.
  std::shared_ptr<const Machine> survey(const Settings& settings);

  /// Has the first survey that finds counter units ask for the findings of an earlier run.
  void recall_with(std::function<TrafficFindings(const Machine&)> recall) { recall_ = std::move(recall); }
  /// Has each survey ask what `verify` has proved. With no answer, the last survey's proofs stand.
  void recall_proofs_with(std::function<std::optional<Proofs>(const Machine&)> recall) {
    recall_proofs_ = std::move(recall);
  }

  /// Has each survey ask for the devices that the host should have. With no answer, or an Error, the last survey's
  /// stand.
  void recall_devices_with(std::function<std::optional<std::vector<KnownDevice>>()> recall) {
    recall_devices_ = std::move(recall);
  }
  void find_holders_with(std::function<void(const FileTree&, Machine&)> find) { find_holders_ = std::move(find); }
  /// From the next survey on, which reads them all. Until then, they are read like any other file.
  void read_slow_files_from(SlowFiles files) {
    slow_files_ = std::move(files);
    surveys_ = 0;
  }

  /// These have a count of their own from the next survey on. Returns whether that is a change.
  bool note_counted_gpus(const std::set<pci::Address>& gpus) { return std::exchange(counted_gpus_, gpus) != gpus; }

  /// Replaces the findings, from the next survey on.
  void learn(TrafficFindings findings) { findings_ = std::move(findings); }

  /// Whether devices or CPUs came or went since the last survey. Far cheaper than a survey.
  /// If that cannot be read, it says yes, and leaves it to the survey to report the cause.
  [[nodiscard]] bool inventory_changed() const;

 private:
  [[nodiscard]] std::vector<std::string> read_inventory() const;

  std::vector<KnownDevice> recall_devices(Machine& machine) const;
  void add_nvidia_name(const Port& before, pci::Device& device) const;
  void describe(const Machine& machine, const pci::Slots& slots, const Port& before, Port& port) const;
  void add_slow_facts(const Port& before, const Port& port, pci::Device& device) const;

  const FileTree& sysfs_;
  const FileTree& procfs_;
  std::unique_ptr<PortFinder> finder_;
  std::function<TrafficFindings(const Machine&)> recall_ = [](const Machine&) { return TrafficFindings{}; };
  std::function<std::optional<std::vector<KnownDevice>>()> recall_devices_ = [] { return std::nullopt; };
  std::function<std::optional<Proofs>(const Machine&)> recall_proofs_ = [](const Machine&) { return std::nullopt; };
  std::function<void(const FileTree&, Machine&)> find_holders_ = [](const FileTree&, Machine&) {};
  Proofs proofs_;
  std::set<pci::Address> counted_gpus_;
  pci::ProductNames names_;
  pci::ProductDataReader product_data_;
  pci::ClassDevicesByFunction other_ways_;
  std::optional<SlowFiles> slow_files_;
  std::optional<TrafficFindings> findings_;
  std::vector<std::string> inventory_;
  std::vector<pci::ClassDevice> listed_class_devices_;

  std::shared_ptr<const Machine> previous_ = std::make_shared<Machine>();
  unsigned surveys_ = 0;
};

}  // namespace pciemon::topology
