#include "model/known_device.h"

#include <fmt/format.h>

namespace pciemon {

std::string name_with_place(const std::string& name, const std::string& slot, pci::Address address) {
  const bool adds_slot = !slot.empty() && !name.starts_with(fmt::format("slot {} ", slot));
  return name + (adds_slot ? " in slot " + slot : "") +
         (name == to_string(address) ? "" : fmt::format(" ({})", to_string(address)));
}

}  // namespace pciemon
