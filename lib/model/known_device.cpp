#include "model/known_device.h"

#include <fmt/format.h>

namespace pciemon {

std::string name_of_part(const std::string& name, const std::string& slot, pci::Address address,
                         const std::string& model, const std::string& serial) {
  std::vector<std::string> details;
  if (name.find(to_string(address)) == std::string::npos) details.push_back(to_string(address));
  if (name.find(model) == std::string::npos) details.push_back(model);
  if (!serial.empty()) details.push_back("serial " + serial);
  const bool adds_slot = !slot.empty() && name.find(fmt::format("slot {} ", slot)) == std::string::npos;
  return name + (adds_slot ? " in slot " + slot : "") + (details.empty() ? "" : " (" + join(details, ", ") + ")");
}

std::string name_of_part(const KnownDevice& device) {
  return (device.has_a_namesake ? "the former " : "") +
         name_of_part(device.name, device.slot, device.address, device.model, device.serial);
}

}  // namespace pciemon
