#pragma once

#include <array>
#include <vector>

#include "host/file_tree.h"
#include "pci/address.h"

/// Advanced Error Reporting (the kernel's Documentation/ABI/testing/sysfs-bus-pci-devices-aer).
namespace pciemon::pci {

inline constexpr std::array<std::string_view, 3> kSeverities{"correctable", "nonfatal", "fatal"};

/// By severity. Absent where the kernel keeps no count, as when firmware handles the errors.
using ErrorCounts = std::array<std::optional<std::uint64_t>, kSeverities.size()>;

/// The count on the line that starts with TOTAL_ERR_. One error can appear on several of the other lines.
std::optional<std::uint64_t> parse_error_total(std::string_view text);

/// The sum over these functions. The kernel credits an error to the function that reported it.
ErrorCounts read_error_counts(const FileTree& sysfs, const std::vector<Address>& functions);

}  // namespace pciemon::pci
