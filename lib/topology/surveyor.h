#pragma once

#include <memory>

#include "topology/machine.h"
#include "topology/settings.h"

namespace pciemon::topology {

/// Describes the machine, again and again, remembering what can be read only once or only at times.
class Surveyor {
 public:
  Surveyor(const FileTree& sysfs, const FileTree& procfs, pci::ProductNames names = pci::ProductNames())
      : sysfs_(sysfs), procfs_(procfs), names_(std::move(names)) {}

  /// The first survey that finds counter units also reads the registers, which may need privilege.
  /// Each note is logged once.
  std::shared_ptr<const Machine> survey(const Settings& settings);

  /// Whether devices or CPUs came or went since the last survey. Far cheaper than a survey.
  [[nodiscard]] bool inventory_changed() const { return read_inventory() != inventory_; }

 private:
  [[nodiscard]] std::vector<std::string> read_inventory() const;
  void describe(const pci::Tree& tree, const pci::Slots& slots, const Port& before, Port& port) const;
  [[nodiscard]] std::optional<double> remote_interrupts(const Port& before, const Port& port,
                                                        const pci::Device& device) const;

  const FileTree& sysfs_;
  const FileTree& procfs_;
  pci::ProductNames names_;
  std::optional<iio::StackBuses> buses_;
  std::vector<std::string> inventory_;
  std::shared_ptr<const Machine> previous_ = std::make_shared<Machine>();
  unsigned surveys_ = 0;
};

}  // namespace pciemon::topology
