#include "pci/product_data.h"

#include <algorithm>

#include "pci/device_class.h"

namespace pciemon::pci {
namespace {

Address first_function_of(Address function) { return {function.bus, function.device, 0}; }

// PCI Local Bus Specification 3.0, appendix I. A name comes first, and then the read-only fields, each of which has a
// keyword of two letters and a length.
std::string serial_in(std::string_view data) {
  constexpr std::size_t kHeader = 3;
  const auto byte = [&](std::size_t at) {
    return at < data.size() ? std::size_t{static_cast<unsigned char>(data[at])} : 0;
  };
  std::size_t at = kHeader + byte(1) + 256 * byte(2);
  if (byte(0) != 0x82 || byte(at) != 0x90) return {};
  for (at += kHeader; at + kHeader < data.size(); at += kHeader + byte(at + 2)) {
    if (data.substr(at, 2) == "SN") return printable(trim(data.substr(at + kHeader, byte(at + 2))));
  }
  return {};
}

ProductData read_product_data(const FileTree& sysfs, const Tree& tree, const Function& card) {
  const std::string folder = sysfs_path(card.address);
  if (const auto data = sysfs.read(folder + "/vpd"))
    return {serial_in(*data), data->find(kMarkOfAFabricManager) != std::string::npos};
  // Without privilege, its shape must do: no other ConnectX-7 has four InfiniBand functions.
  const auto fourth = tree.find({card.address.bus, card.address.device, 3});
  return {"", card.vendor_id == 0x15b3 && card.device_id == 0x1021 && fourth != tree.end() &&
                  fourth->second.class_id == 0x0207 && std::ranges::count(sysfs.list(folder), "vpd") > 0};
}

}  // namespace

void ProductDataReader::follow(const FileTree& sysfs, Tree& tree) {
  std::erase_if(by_first_function_, [&](const auto& entry) { return !tree.contains(entry.first); });
  for (auto& [address, function] : tree) {
    if (address.function == 0 && !by_first_function_.contains(address) && classify(function) == DeviceClass::kNetwork)
      by_first_function_[address] = read_product_data(sysfs, tree, function);
    const auto card = by_first_function_.find(first_function_of(address));
    function.manages_a_fabric = card != by_first_function_.end() && card->second.manages_a_fabric;
  }
}

std::string ProductDataReader::serial_of(Address function) const {
  const auto card = by_first_function_.find(first_function_of(function));
  return card != by_first_function_.end() ? card->second.serial : "";
}

}  // namespace pciemon::pci
