#pragma once

#include "pci/tree.h"

namespace pciemon::pci {

/// What a network card's vital product data (VPD) say of it. Only root may read them, and that takes the card a moment.
struct ProductData {
  std::string serial;
  /// The ConnectX through which an HGX B200 or B300 board manages its NVLink switches has the IDs of an ordinary one.
  bool manages_a_fabric = false;
};

inline constexpr std::string_view kMarkOfAFabricManager = "SMDL=SW_MNG";

/// Reads each card's data once, and remembers them for as long as the card is there.
class ProductDataReader {
 public:
  /// Also marks the functions that manage a fabric.
  void follow(const FileTree& sysfs, Tree& tree);
  [[nodiscard]] std::string serial_of(Address function) const;

 private:
  std::map<Address, ProductData> by_first_function_;
};

}  // namespace pciemon::pci
