#include "record/device_list.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "host/error.h"
#include "host/whole_file.h"
#include "record/versioned_json.h"

namespace pciemon::record {

Json device_to_json(const KnownDevice& device) {
  return {{"port", device.port},
          {"address", to_string(device.address)},
          {"vendor_id", device.id.first},
          {"device_id", device.id.second},
          {"class", to_string(device.device_class)},
          {"name", device.name},
          {"slot", device.slot}};
}

KnownDevice device_from_json(const nlohmann::json& json) {
  const auto text = [&](const char* key) { return text_at(json, key); };
  const auto id = [&](const char* key) {
    return value_at<std::uint16_t>(json, key, "a decimal number without quotes");
  };
  const auto address = pci::parse_address(text("address"));
  const auto device_class = pci::parse_device_class(text("class"));
  if (!address || !device_class)
    throw Error(fmt::format("'{}' of class '{}' is no PCI device", text("address"), text("class")));
  return {text("port"), *address, {id("vendor_id"), id("device_id")}, *device_class, text("name"), text("slot")};
}

bool is_part_of_an_amd_cpu(const KnownDevice& device) {
  constexpr std::uint16_t kVendorOfAmdsGraphics = 0x1002;
  const auto port = pci::parse_address(device.port);
  return port && pci::is_amds_on_chip_bridge(*port) &&
         (device.id.first == pci::kVendorAmd || device.id.first == kVendorOfAmdsGraphics);
}

DeviceListFile::DeviceListFile(const std::string& folder, const FileTree& sysfs)
    : path_(folder + "/devices.json"), board_(printable(sysfs.read("class/dmi/id/board_name").value_or(""))) {}

std::optional<std::vector<KnownDevice>> DeviceListFile::read_if_changed() {
  if (::access(path_.c_str(), F_OK) != 0) return std::nullopt;
  std::string text;
  try {
    text = read_whole_file(path_, kLargestStateFile);
  } catch (const Error& error) {
    if (std::exchange(last_text_, error.what()) == error.what()) return std::nullopt;
    throw;
  }
  if (std::exchange(last_text_, text) == text) return std::nullopt;
  std::optional<std::vector<KnownDevice>> devices;
  read_versioned_json(text, {path_, "a list of devices", kDeviceListFormat}, [&](const nlohmann::json& json) {
    if (text_at(json, "board") != board_) return;
    devices.emplace();
    for (const auto& entry : list_at(json, "devices")) devices->push_back(device_from_json(entry));
    std::erase_if(*devices, is_part_of_an_amd_cpu);
  });
  return devices;
}

std::string DeviceListFile::text_of(const std::vector<KnownDevice>& devices) const {
  Json list = Json::array();
  for (const KnownDevice& device : devices) list.push_back(device_to_json(device));
  return dump({{"format_version", kDeviceListFormat}, {"board", board_}, {"devices", list}}, 1);
}

}  // namespace pciemon::record
