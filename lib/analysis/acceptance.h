#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/machine.h"

/// Whether a node is as good as it should be, by itself or against the baseline of a good one.
namespace pciemon::analysis {

inline const std::set<std::string> kTraitNames{"driver",   "iommu", "numa", "beside", "payload",
                                               "requests", "tags",  "aspm", "acs"};
/// Settings by those names, that must be as on the good node. One that cannot be read is absent.
using Traits = std::map<std::string, std::string>;

struct TriedLink {
  std::string address;
  std::string label;
  pci::LinkMode mode;  ///< What may only be resting is unknown.
  pci::LinkMode expected;
  std::optional<pci::LinkMode> resting{};       ///< Its mode, if it may only be resting.
  std::string dead_state{};                     ///< "DOWN" or "DEAD". Empty for a link that works or sleeps.
  std::optional<std::uint64_t> new_errors = 0;  ///< Absent where the firmware handles them.
  Traits traits{};
  std::string part{};
};

/// A measured ceiling, or why there is none.
struct Ceiling {
  std::optional<double> bytes_per_second;
  std::string why_not;
  bool has_failed = false;  ///< Otherwise it merely could not be tried.
  bool lacks_privilege = false;
};

struct TriedDevice {
  KnownDevice device;
  std::vector<TriedLink> links;  ///< From its root port down to it.
  Ceiling alone{};
  std::size_t disks = 0;
  Traits traits{};
};

struct TriedNode {
  std::string host;
  std::string time;
  std::vector<TriedDevice> devices;
  Ceiling drives_together;
};

/// The machine before all loads, while one device worked, and after all loads.
struct Looks {
  const Machine* before;
  const Machine* loaded;  ///< Null if the device could not be loaded.
  const Machine* after;
};

/// The links above a device, with their modes under its load, and their errors under all loads.
std::vector<TriedLink> links_of(pci::Address device, const Looks& looks);

/// Its driver, its IOMMU mode, its NUMA node, and the models of the cards with which it shares a switch.
Traits traits_of(const Port& port, const pci::Device& device);

/// The uplink that most drives share, if any do.
std::optional<std::string> hop_shared_by_drives(const TriedNode& node);

struct CheckRow {
  /// Trouble is a check that had to be made, and could not.
  enum Result { kOk, kSkipped, kTrouble, kFailed };

  Result result = kOk;
  std::string subject;
  std::string check;
  std::string expected;
  std::string found;
  std::string part{};  ///< The subject, with its model and serial number.
};

/// The baseline, if there is one, comes with the index in `node.devices` of each of its devices that is there.
struct BaselineMatch {
  const TriedNode& baseline;
  std::vector<std::optional<std::size_t>> successors;
};

struct Strictness {
  double tolerance = 0;  ///< The share by which a ceiling may fall short.
  bool fails_what_is_skipped = false;
};

/// Without a baseline, devices of one model are held against each other.
std::vector<CheckRow> judge_node(const TriedNode& node, const BaselineMatch* match, const Strictness& strictness = {});

CheckRow::Result worst_of(const std::vector<CheckRow>& rows);
inline bool has_passed(const std::vector<CheckRow>& rows) { return worst_of(rows) <= CheckRow::kSkipped; }

}  // namespace pciemon::analysis
