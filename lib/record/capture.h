#pragma once

#include "host/json.h"
#include "topology/surveyor.h"
#include "verify/trial.h"

/// A machine's description in one file, for a bug report and then a test. docs/architecture.md gives the format.
namespace pciemon::record {

inline constexpr int kCaptureFormat = 2;  ///< Format 1 lacks the probe's result.

struct Capture {
  std::shared_ptr<const FileTree> sysfs;
  std::shared_ptr<const FileTree> procfs;
  ProbeResult probe;
  bool simulated = false;
  /// What had been learnt about the mapping. They are read once the machine is known, and are null in older files.
  nlohmann::json traffic_findings{};
  nlohmann::json proofs{};
  std::optional<std::vector<verify::Trial>> trials{};  ///< Only the report of `verify` has them.
};

/// Makes a finder that reads this sysfs, so that its files are captured too.
using FinderMaker = std::function<std::unique_ptr<topology::PortFinder>(const FileTree& sysfs)>;

/// All that a survey and `doctor` read. None of that is a serial number or a host name, and the hardware address in an
/// interface's name, as in "enx0c42a1b2c3d4", is blanked. The findings and proofs are those of `as_known`.
std::string take_capture(const FileTree& real_sysfs, const FileTree& real_procfs, const FinderMaker& make_finder,
                         bool simulated, const Machine& as_known = {},
                         const std::vector<verify::Trial>* trials = nullptr);

/// These throw Error.
Capture parse_capture(std::string_view text, const std::string& file_name);
Capture load_capture(const std::string& path);

}  // namespace pciemon::record
