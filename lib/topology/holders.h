#pragma once

#include "host/clock.h"
#include "host/file_tree.h"
#include "model/machine.h"

/// Who has each card in use. docs/runbook.md has the kinds, and the format of the files.
namespace pciemon::topology {

using Holdings = std::map<pci::Address, std::set<pci::Holder>>;

/// The cards behind each name in /dev, such as "nvidia3", "md0" or "vfio/42".
using CardsByName = std::map<std::string, std::set<pci::Address>>;

/// What anybody can see: mounts, swap, arrays, volumes, pools, bonds, bridges, passthrough and virtual functions.
/// `names` gains those of the disks, and of all that is stacked on them.
void add_kernel_holders(const FileTree& sysfs, const std::string& procfs_root, const Machine& machine,
                        Holdings& holdings, CardsByName& names);

/// The jobs, pods, guests and services that have a card open, or were given it. Returns whether every process could
/// be looked at, which takes root.
bool add_process_holders(const FileTree& sysfs, const std::string& procfs_root, const Machine& machine,
                         CardsByName names, Holdings& holdings);

/// The kernel and systemd write an awkward character in four: `prefix`, and its number in `base`.
std::string without_escapes(std::string text, std::string_view prefix, int base);

inline constexpr const char* kUsualHolderFolder = "/run/pciemon-holders";
inline constexpr const char* kFileOfProcesses = "processes";
inline constexpr Duration kTimeBetweenLooks = std::chrono::minutes(1);

/// The text of kFileOfProcesses.
std::string list_of_holders(const Machine& machine);

struct HolderFinder {
  std::string procfs_root{};
  std::string folder{};  ///< Of the files that `pciemon holders` and hooks leave. Empty for none.
  bool looks_at_processes = false;
  std::string simulated_list{};  ///< In place of all that, as a hook would write it.

  /// Gives the machine its holders. It looks again only if the last look is some seconds old.
  void operator()(const FileTree& sysfs, Machine& machine);

  Holdings holdings{};
  bool are_all_known = false;
  TimePoint next_look{};
};

}  // namespace pciemon::topology
