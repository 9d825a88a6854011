#include "analysis/filter.h"

#include <algorithm>

#include "host/text.h"
#include "pci/address.h"

namespace pciemon::analysis {
namespace {

// The kernel names partitions sda1 and nvme0n1p1.
bool is_disk_or_its_partition(std::string_view name, std::string_view disk) {
  constexpr std::string_view kDigits = "0123456789";
  if (!name.starts_with(disk) || disk.empty()) return false;
  std::string_view rest = name.substr(disk.size());
  if (rest.empty()) return true;
  if (kDigits.find(disk.back()) != std::string_view::npos) {
    if (!rest.starts_with('p')) return false;
    rest.remove_prefix(1);
  }
  return !rest.empty() && rest.find_first_not_of(kDigits) == std::string_view::npos;
}

}  // namespace

bool Filter::matches(const PortNames& port) const {
  const auto names_it = [&](const std::string& name) {
    if (name.starts_with("/dev/")) {
      const std::string_view file = split(name, '/').back();
      return std::ranges::any_of(port.devices,
                                 [&](const std::string& device) { return is_disk_or_its_partition(file, device); });
    }
    const auto address = pci::parse_address(name);
    const auto is_wanted = [wanted = address ? to_string(*address) : to_lower(name)](const std::string& each) {
      return to_lower(each) == wanted;
    };
    return is_wanted(port.port) || is_wanted(port.name) || std::ranges::any_of(port.devices, is_wanted) ||
           std::ranges::any_of(port.classes, is_wanted);
  };
  return (!socket || socket == port.socket) && (names.empty() || std::ranges::any_of(names, names_it));
}

}  // namespace pciemon::analysis
