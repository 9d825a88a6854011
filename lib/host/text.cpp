#include "host/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace pciemon {
namespace {

// Far above the kernel's limit of 8192 CPUs, and low enough that a garbled range cannot exhaust memory.
constexpr int kLargestListedNumber = 65535;

// Length of the printable character that starts `text`, or 0 (RFC 3629: no overlong form, no surrogate).
std::size_t printable_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  if (lead < 0xc0 || lead >= 0xf8) return 0;
  const std::size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  if (text.size() < length) return 0;
  char32_t code = lead & (0x7fU >> length);
  for (const char next : text.substr(1, length - 1)) {
    const auto byte = static_cast<unsigned char>(next);
    if ((byte & 0xc0U) != 0x80) return 0;
    code = code << 6U | (byte & 0x3fU);
  }
  // Two-byte forms start after the C1 controls, which terminals obey as they do ESC.
  constexpr std::array<char32_t, 5> kSmallest{0, 0, 0xa0, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  return code >= kSmallest.at(length) && code <= 0x10ffff && !surrogate ? length : 0;
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const auto first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  pieces.push_back(text);
  return pieces;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
  return fmt::to_string(fmt::join(pieces, separator));
}

std::string names_text(std::vector<std::string> names) {
  constexpr std::size_t kMost = 8;
  const std::size_t all = names.size();
  names.resize(std::min(all, kMost));
  return join(names, ", ") + (all > kMost ? " and " + std::to_string(all - kMost) + " more" : "");
}

std::string to_lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::optional<Quantity> parse_quantity(std::string_view text) {
  text = trim(text);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || !std::isfinite(value)) return std::nullopt;
  return Quantity{value, trim(text.substr(static_cast<std::size_t>(end - text.data())))};
}

std::vector<int> parse_number_list(std::string_view text) {
  std::vector<int> numbers;
  for (const auto range : split(trim(text), ',')) {
    const auto ends = split(range, '-');
    const auto first = parse_integer<int>(ends.front());
    const auto last = parse_integer<int>(ends.back());
    if (ends.size() > 2 || !first || !last || *first > *last || *last > kLargestListedNumber) return {};
    if (numbers.size() > kLargestListedNumber) return {};
    for (int number = *first; number <= *last; ++number) numbers.push_back(number);
  }
  return numbers;
}

std::string printable(std::string_view text) {
  std::string clean;
  while (!text.empty()) {
    const std::size_t length = printable_length(text);
    clean += length > 0 ? text.substr(0, length) : "\xef\xbf\xbd";
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return clean;
}

}  // namespace pciemon
