#pragma once

#include <memory>

#include "topology/machine.h"
#include "topology/settings.h"

namespace pciemon::topology {

/// Describes the machine, again and again, remembering what can be read only once or only at times.
class Surveyor {
 public:
  explicit Surveyor(const FileTree& sysfs) : sysfs_(sysfs) {}

  /// The first survey that finds counter units also reads the registers, which may need privilege.
  /// Each note is logged once.
  std::shared_ptr<const Machine> survey(const Settings& settings);

  /// Whether devices or CPUs came or went since the last survey. Far cheaper than a survey.
  [[nodiscard]] bool inventory_changed() const { return read_inventory() != inventory_; }

 private:
  [[nodiscard]] std::vector<std::string> read_inventory() const;
  void describe(const Machine& machine, Port& port) const;

  const FileTree& sysfs_;
  std::optional<iio::StackBuses> buses_;
  std::vector<std::string> inventory_;
  std::shared_ptr<const Machine> previous_ = std::make_shared<Machine>();
};

}  // namespace pciemon::topology
