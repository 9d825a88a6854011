#include "pci/settings.h"

#include <algorithm>

#include "pci/power.h"

namespace pciemon::pci {
namespace {

constexpr unsigned kFirstCapabilityPointer = 0x34;
constexpr unsigned kFirstCapability = 0x40;
constexpr unsigned kFirstExtendedCapability = 0x100;
constexpr int kMostCapabilities = 64;  // a broken list may be a loop

constexpr unsigned kExpressCapability = 0x10;
constexpr unsigned kDeviceCapabilities = 0x04;
constexpr unsigned kDeviceControl = 0x08;
constexpr unsigned kLinkControl = 0x10;

constexpr unsigned kAccessControlCapability = 0x0d;
constexpr unsigned kAccessControlRegisters = 0x04;  // the upper half is the control word

constexpr unsigned field(std::uint32_t value, unsigned first_bit, unsigned bits) {
  return value >> first_bit & ((1U << bits) - 1);
}

constexpr int size_in_field(std::uint32_t value, unsigned first_bit) { return 128 << field(value, first_bit, 3); }

class ConfigSpace {
 public:
  ConfigSpace(const FileTree& sysfs, Address address) : sysfs_(sysfs), path_(sysfs_path(address) + "/config") {}

  /// A function that does not answer reads all ones.
  [[nodiscard]] std::optional<std::uint32_t> read(unsigned offset) const {
    const auto value = sysfs_.read_dword(path_, offset);
    return value == UINT32_MAX ? std::nullopt : value;
  }

  [[nodiscard]] std::optional<unsigned> find_capability(unsigned id) const {
    unsigned offset = read(kFirstCapabilityPointer).value_or(0) & 0xfcU;
    for (int seen = 0; seen < kMostCapabilities && offset >= kFirstCapability; ++seen) {
      const std::uint32_t header = read(offset).value_or(0);
      if (field(header, 0, 8) == id) return offset;
      offset = field(header, 8, 8) & 0xfcU;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<unsigned> find_extended_capability(unsigned id) const {
    unsigned offset = kFirstExtendedCapability;
    for (int seen = 0; seen < kMostCapabilities && offset >= kFirstExtendedCapability; ++seen) {
      const std::uint32_t header = read(offset).value_or(0);
      if (field(header, 0, 16) == id) return offset;
      offset = field(header, 20, 12) & 0xffcU;
    }
    return std::nullopt;
  }

 private:
  const FileTree& sysfs_;
  std::string path_;
};

bool redirects_peers(const ConfigSpace& config) {
  const auto capability = config.find_extended_capability(kAccessControlCapability);
  const auto registers = capability ? config.read(*capability + kAccessControlRegisters) : std::nullopt;
  return field(registers.value_or(0), 16 + 2, 2) != 0;  // requests, or completions
}

std::optional<FunctionSettings> read_function_settings(const FileTree& sysfs, const Function& function) {
  if (config_read_would_wake(sysfs, function)) return std::nullopt;
  const ConfigSpace config(sysfs, function.address);
  const auto express = config.find_capability(kExpressCapability);
  if (!express) return std::nullopt;
  const auto supported = config.read(*express + kDeviceCapabilities);
  const auto control = config.read(*express + kDeviceControl);
  const auto link = config.read(*express + kLinkControl);
  if (!supported || !control || !link) return std::nullopt;
  return FunctionSettings{.payload_bytes = size_in_field(*control, 5),
                          .best_payload_bytes = size_in_field(*supported, 0),
                          .read_request_bytes = size_in_field(*control, 12),
                          .extended_tags = field(*control, 8, 1) != 0,
                          .supports_extended_tags = field(*supported, 5, 1) != 0,
                          .aspm_l0s = field(*link, 0, 1) != 0,
                          .aspm_l1 = field(*link, 1, 1) != 0,
                          .redirects_peers = function.is_bridge() && redirects_peers(config)};
}

}  // namespace

// The tree holds no virtual function, in which these fields would read as 128 bytes.
std::optional<LinkSettings> read_link_settings(const FileTree& sysfs, const Tree& tree, const Function& upper) {
  const auto above = read_function_settings(sysfs, upper);
  if (!above) return std::nullopt;
  std::optional<LinkSettings> settings;
  for (const Address child : upper.children) {
    const auto below = read_function_settings(sysfs, tree.at(child));
    if (!below) return std::nullopt;
    if (!settings) settings = {*above, *below};
    settings->lower.best_payload_bytes = std::min(settings->lower.best_payload_bytes, below->best_payload_bytes);
  }
  return settings;
}

}  // namespace pciemon::pci
