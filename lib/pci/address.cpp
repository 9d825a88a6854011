#include "pci/address.h"

#include <fmt/format.h>

#include "host/text.h"

namespace pciemon::pci {

std::optional<Bus> parse_bus(std::string_view text) {
  const auto colon = text.find(':');
  const bool has_domain = colon != std::string_view::npos;
  const auto domain = has_domain ? parse_integer<std::uint32_t>(text.substr(0, colon), 16) : 0U;
  const auto number = parse_integer<std::uint8_t>(has_domain ? text.substr(colon + 1) : text, 16);
  if (!domain || !number) return std::nullopt;
  return Bus{*domain, *number};
}

std::optional<Address> parse_address(std::string_view text) {
  const auto colon = text.rfind(':');
  const auto dot = text.rfind('.');
  if (colon == std::string_view::npos || dot == std::string_view::npos || dot < colon) return std::nullopt;
  const auto bus = parse_bus(text.substr(0, colon));
  const auto device = parse_integer<std::uint8_t>(text.substr(colon + 1, dot - colon - 1), 16);
  const auto function = parse_integer<std::uint8_t>(text.substr(dot + 1), 16);
  if (!bus || !device || !function || *device > 31 || *function > 7) return std::nullopt;
  return Address{*bus, *device, *function};
}

std::string to_string(Bus bus) { return fmt::format("{:04x}:{:02x}", bus.domain, bus.number); }

std::string to_string(Address address) {
  return fmt::format("{}:{:02x}.{}", to_string(address.bus), address.device, address.function);
}

std::string sysfs_path(Address address) { return "bus/pci/devices/" + to_string(address); }

}  // namespace pciemon::pci
