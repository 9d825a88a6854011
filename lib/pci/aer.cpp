#include "pci/aer.h"

#include <fmt/core.h>

namespace pciemon::pci {

std::optional<std::uint64_t> parse_error_total(std::string_view text) {
  for (const auto line : split(text, '\n')) {
    if (line.starts_with("TOTAL_ERR_")) return parse_integer<std::uint64_t>(split(trim(line), ' ').back());
  }
  return std::nullopt;
}

ErrorCounts read_error_counts(const FileTree& sysfs, const std::vector<Address>& functions) {
  ErrorCounts counts;
  for (const Address function : functions) {
    const std::string path = sysfs_path(function);
    for (std::size_t i = 0; i < counts.size(); ++i) {
      const auto total =
          parse_error_total(sysfs.read(fmt::format("{}/aer_dev_{}", path, kSeverities.at(i))).value_or(""));
      if (total) counts.at(i) = counts.at(i).value_or(0) + *total;
    }
  }
  return counts;
}

}  // namespace pciemon::pci
