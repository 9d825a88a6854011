#include "pci/aer.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace pciemon::pci {

std::optional<std::uint64_t> parse_error_total(std::string_view text) {
  for (const auto line : split(text, '\n')) {
    if (line.starts_with("TOTAL_ERR_")) return parse_integer<std::uint64_t>(split(trim(line), ' ').back());
  }
  return std::nullopt;
}

// An error of the link belongs to no one function, so each function of a card logs it.
void ErrorTally::update(const FileTree& sysfs, const std::vector<Address>& functions, bool kernel_handles_errors) {
  for (std::size_t i = 0; i < totals_.size(); ++i) {
    std::optional<std::uint64_t> rise;
    for (const Address function : functions) {
      const auto count = parse_error_total(
          sysfs.read(fmt::format("{}/aer_dev_{}", sysfs_path(function), kSeverities.at(i))).value_or(""));
      if (!count || (*count == 0 && !kernel_handles_errors)) continue;
      const std::uint64_t before = std::exchange(last_read_[function].at(i), *count);
      const bool has_restarted = *count < before;
      rise = std::max(rise.value_or(0), has_restarted ? *count : *count - before);
    }
    if (rise) totals_.at(i) = totals_.at(i).value_or(0) + *rise;
  }
}

}  // namespace pciemon::pci
