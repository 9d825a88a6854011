#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pciemon {

std::string_view trim(std::string_view text);

/// The pieces between separators, empty ones included. They point into `text`.
std::vector<std::string_view> split(std::string_view text, char separator);

std::string join(const std::vector<std::string>& pieces, std::string_view separator);

/// "a, b and 3 more".
std::string names_text(std::vector<std::string> names);
std::string to_lower(std::string_view text);

/// The whole of `text` as an integer that fits T. A "0x" prefix selects base 16.
template <typename T>
std::optional<T> parse_integer(std::string_view text, int base = 10) {
  if (text.starts_with("0x") || text.starts_with("0X")) {
    text.remove_prefix(2);
    base = 16;
  }
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

struct Quantity {
  double value;
  std::string_view unit;
};

/// Splits "2.5 GT/s" or "500ms" into a finite number and what follows it.
std::optional<Quantity> parse_quantity(std::string_view text);

/// The kernel's list format, such as "0-3,8". Anything else gives an empty list.
std::vector<int> parse_number_list(std::string_view text);

/// Valid UTF-8 without control characters: whatever else `text` holds becomes U+FFFD.
/// Every string from firmware or configuration passes through here before it reaches a label, a log or a terminal.
std::string printable(std::string_view text);

}  // namespace pciemon
