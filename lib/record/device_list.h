#pragma once

#include <string>
#include <vector>

#include "host/file_tree.h"
#include "host/json.h"
#include "model/known_device.h"

namespace pciemon::record {

inline constexpr int kDeviceListFormat = 2;

/// What a list and a baseline both hold of a device.
Json device_to_json(const KnownDevice& device);
/// Throws Error, or an exception of the JSON library.
KnownDevice device_from_json(const nlohmann::json& json);

/// Earlier releases listed the functions of an AMD CPU, and a cloud's detachable adapters. They are not missing for
/// being left out now.
bool is_no_longer_listed(const KnownDevice& device);

/// The file in the state folder that lists the devices which the host should have. The daemon adds to it, and
/// `pciemon accept` takes from it.
class DeviceListFile {
 public:
  DeviceListFile(const std::string& folder, const FileTree& sysfs);

  /// Absent if there is no file, if it is as it was at the last call, or if it came with a disk image from another kind
  /// of board. Throws Error for a file that cannot be read or understood.
  std::optional<std::vector<KnownDevice>> read_if_changed();
  [[nodiscard]] std::string text_of(const std::vector<KnownDevice>& devices) const;
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
  std::string board_;
  std::optional<std::string> last_text_;
};

}  // namespace pciemon::record
