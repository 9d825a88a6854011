#pragma once

#include <cstdint>
#include <iosfwd>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace pciemon::pci {

using ProductId = std::pair<std::uint16_t, std::uint16_t>;  ///< Vendor and device.

struct ProductName {
  std::string vendor;  ///< Empty where pci.ids does not know it.
  std::string product;
};

/// Looks products up in pci.ids. The file has over a megabyte, so only the names that were asked for are kept.
/// (libpci does the same job, under the GPL.)
class ProductNames {
 public:
  /// The first of `files` that exists is read.
  explicit ProductNames(std::vector<std::string> files = {"/usr/share/misc/pci.ids", "/usr/share/hwdata/pci.ids"})
      : files_(std::move(files)) {}

  /// Reads the file if any of these is new.
  void learn(const std::set<ProductId>& ids);
  [[nodiscard]] ProductName find(ProductId id) const;

 private:
  std::vector<std::string> files_;
  std::map<ProductId, ProductName> names_;
};

/// Fills in the names of the products that are keys of `wanted`.
void read_product_names(std::istream& pci_ids, std::map<ProductId, ProductName>& wanted);

}  // namespace pciemon::pci
