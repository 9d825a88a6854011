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
          {"slot", device.slot},
          {"path", device.path},
          {"model", device.model}};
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
  // Older files lack these.
  const auto text_if_any = [&](const char* key) { return json.contains(key) ? text(key) : ""; };
  return {text("port"),
          *address,
          {id("vendor_id"), id("device_id")},
          *device_class,
          text("name"),
          text("slot"),
          text_if_any("path"),
          text_if_any("model")};
}

bool is_no_longer_listed(const KnownDevice& device) {
  if (pci::is_detachable(device.id)) return true;
  constexpr std::uint16_t kVendorOfAmdsGraphics = 0x1002;
  const auto port = pci::parse_address(device.port);
  return port && pci::is_amds_on_chip_bridge(*port) &&
         (device.id.first == pci::kVendorAmd || device.id.first == kVendorOfAmdsGraphics);
}

DeviceListFile::DeviceListFile(const std::string& folder, const FileTree& sysfs)
    : path_(folder + "/devices.json"), board_(printable(sysfs.read("class/dmi/id/board_name").value_or(""))) {}

std::optional<std::vector<KnownDevice>> DeviceListFile::read_if_changed() {
  if (::access(path_.c_str(), F_OK) != 0 && errno == ENOENT) return std::nullopt;
  const std::string text = read_whole_file(path_, kLargestStateFile);
  if (text == last_text_) return std::nullopt;

  std::optional<std::vector<KnownDevice>> devices;
  read_versioned_json(text, {path_, "a list of devices", kDeviceListFormat}, [&](const nlohmann::json& json) {
    // A name that could not be read, now or then, says nothing about the board.
    const std::string board = text_at(json, "board");
    if (board_.empty()) board_ = board;
    if (!board.empty() && board != board_) return;
    devices.emplace();
    for (const auto& entry : list_at(json, "devices")) {
      KnownDevice& device = devices->emplace_back(device_from_json(entry));
      if (json.at("format_version") == 1) continue;
      device.serial = text_at(entry, "serial");
      device.product = text_at(entry, "product");
      device.driver = text_at(entry, "driver");
      device.had_disks = value_at<bool>(entry, "had_disks", "true or false");
      device.abandoned_since =
          value_at<std::optional<std::time_t>>(entry, "abandoned_since", "a time in seconds, or null");
    }
    std::erase_if(*devices, is_no_longer_listed);
  });
  last_text_ = text;
  return devices;
}

std::string DeviceListFile::text_of(const std::vector<KnownDevice>& devices) const {
  Json list = Json::array();
  for (const KnownDevice& device : devices) {
    list.emplace_back(device_to_json(device))
        .update({{"product", device.product},
                 {"serial", device.serial},
                 {"driver", device.driver},
                 {"had_disks", device.had_disks},
                 {"abandoned_since", device.abandoned_since}});
  }
  return dump({{"format_version", kDeviceListFormat}, {"board", board_}, {"devices", list}}, 1);
}

}  // namespace pciemon::record
