#include "pci/names.h"

#include <algorithm>
#include <fstream>

#include "host/error.h"
#include "host/text.h"

namespace pciemon::pci {

// A vendor's line is "10de  NVIDIA Corporation". Its products follow after one tab, and their subsystems after two.
void read_product_names(std::istream& pci_ids, std::map<ProductId, ProductName>& wanted) {
  std::optional<std::uint16_t> vendor;
  for (std::string whole; std::getline(pci_ids, whole);) {
    if (whole.empty() || whole.starts_with('#') || whole.starts_with("\t\t")) continue;
    const bool is_product = whole.starts_with('\t');
    const std::string_view line = std::string_view(whole).substr(is_product ? 1 : 0);
    const auto id =
        line.size() > 5 && line[4] == ' ' ? parse_integer<std::uint16_t>(line.substr(0, 4), 16) : std::nullopt;
    if (!is_product) vendor = id;
    if (!vendor || !id) continue;
    const ProductId first{*vendor, is_product ? *id : 0};
    const ProductId last{*vendor, is_product ? *id : 0xffff};
    for (auto entry = wanted.lower_bound(first); entry != wanted.end() && entry->first <= last; ++entry) {
      (is_product ? entry->second.product : entry->second.vendor) = printable(trim(line.substr(4)));
    }
  }
}

void ProductNames::learn(const std::set<ProductId>& ids) {
  if (std::ranges::all_of(ids, [&](const ProductId& id) { return names_.contains(id); })) return;
  std::ifstream file;
  for (auto path = files_.begin(); !file.is_open() && path != files_.end(); ++path) {
    file.open(*path);
    if (!file) throw_if_out_of_resources(*path);
  }
  for (const ProductId& id : ids) names_.try_emplace(id);
  read_product_names(file, names_);
}

ProductName ProductNames::find(ProductId id) const {
  const auto entry = names_.find(id);
  return entry != names_.end() ? entry->second : ProductName{};
}

}  // namespace pciemon::pci
