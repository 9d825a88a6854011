#pragma once

#include <array>
#include <map>
#include <vector>

#include "host/file_tree.h"
#include "pci/address.h"

/// Advanced Error Reporting (the kernel's Documentation/ABI/testing/sysfs-bus-pci-devices-aer).
namespace pciemon::pci {

inline constexpr std::array<std::string_view, 3> kSeverities{"correctable", "nonfatal", "fatal"};

/// A healthy link has the odd correctable error. Any other kind has lost data.
inline constexpr std::uint64_t kHarmlessCorrectableErrorsSinceBoot = 100;
inline constexpr std::uint64_t kHarmlessCorrectableErrorsIn15Minutes = 10;

/// By severity. Absent where the kernel keeps no count, as when firmware handles the errors.
using ErrorCounts = std::array<std::optional<std::uint64_t>, kSeverities.size()>;

/// The count on the line that starts with TOTAL_ERR_. One error can appear on several of the other lines.
std::optional<std::uint64_t> parse_error_total(std::string_view text);

/// The errors of one end of a link. The kernel credits an error to the function that reported it, and forgets a
/// function's count when that is removed. This sum never falls, so that old errors cannot pass for new ones.
class ErrorTally {
 public:
  void update(const FileTree& sysfs, const std::vector<Address>& functions, bool kernel_handles_errors);
  [[nodiscard]] const ErrorCounts& totals() const { return totals_; }

 private:
  ErrorCounts totals_;
  std::map<Address, std::array<std::uint64_t, kSeverities.size()>> last_read_;
};

}  // namespace pciemon::pci
