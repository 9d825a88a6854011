#include "host/units.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "host/text.h"

namespace pciemon {
namespace {

struct Unit {
  std::string_view name;
  double size;
};

constexpr std::array<Unit, 7> kTimeUnits{
    {{"d", 86400}, {"h", 3600}, {"m", 60}, {"min", 60}, {"s", 1}, {"ms", 1e-3}, {"us", 1e-6}}};
constexpr std::array<Unit, 10> kByteUnits{{{"B", 1},
                                           {"kB", 1e3},
                                           {"KB", 1e3},
                                           {"MB", 1e6},
                                           {"GB", 1e9},
                                           {"TB", 1e12},
                                           {"KiB", 0x1p10},
                                           {"MiB", 0x1p20},
                                           {"GiB", 0x1p30},
                                           {"TiB", 0x1p40}}};
constexpr double kMostBytes = 1e18;
constexpr double kMostCount = 1e30;
constexpr double kLongestSeconds = 1e9;  // keeps nanoseconds within 64 bits

}  // namespace

std::optional<Duration> parse_duration(std::string_view text) {
  const auto quantity = parse_quantity(text);
  if (!quantity || quantity->value < 0) return std::nullopt;
  if (quantity->unit == "M") return std::nullopt;
  const auto* unit = std::ranges::find(kTimeUnits, to_lower(quantity->unit), &Unit::name);
  if (unit == kTimeUnits.end() || quantity->value * unit->size > kLongestSeconds) return std::nullopt;
  return from_seconds(quantity->value * unit->size);
}

std::optional<double> parse_bytes(std::string_view text) {
  const auto quantity = parse_quantity(text);
  if (!quantity || quantity->value < 0) return std::nullopt;
  const auto* unit = std::ranges::find(kByteUnits, quantity->unit, &Unit::name);
  if (unit == kByteUnits.end() || quantity->value * unit->size > kMostBytes) return std::nullopt;
  return quantity->value * unit->size;
}

std::optional<double> parse_byte_rate(std::string_view text) {
  text = trim(text);
  return text.ends_with("/s") ? parse_bytes(text.substr(0, text.size() - 2)) : std::nullopt;
}

std::optional<double> parse_flop_rate(std::string_view text) {
  constexpr std::array<Unit, 4> kUnits{{{"flop/s", 1}, {"mflop/s", 1e6}, {"gflop/s", 1e9}, {"tflop/s", 1e12}}};
  const auto quantity = parse_quantity(text);
  const auto* unit = quantity ? std::ranges::find(kUnits, to_lower(quantity->unit), &Unit::name) : kUnits.end();
  if (unit == kUnits.end() || quantity->value < 0 || quantity->value * unit->size > kMostCount) return std::nullopt;
  return quantity->value * unit->size;
}

std::optional<double> parse_count(std::string_view text) {
  const auto quantity = parse_quantity(text);
  if (!quantity) return std::nullopt;
  const auto power =
      quantity->unit.starts_with('^') ? parse_integer<std::uint8_t>(quantity->unit.substr(1)) : std::nullopt;
  const double count = std::pow(quantity->value, power.value_or(1));
  const bool valid =
      (power || quantity->unit.empty()) && count >= 0 && count <= kMostCount && count == std::trunc(count);
  return valid ? std::optional(count) : std::nullopt;
}

std::optional<Duration> parse_flag_duration(std::string_view text) {
  const auto time = parse_duration(text) ? parse_duration(text) : parse_duration(std::string(text) + "s");
  return time > Duration::zero() ? time : std::nullopt;
}

std::string format_duration(Duration time) {
  const auto* unit = std::ranges::find_if(kTimeUnits.begin(), kTimeUnits.end() - 1,
                                          [&](const Unit& candidate) { return time >= from_seconds(candidate.size); });
  return fmt::format("{:g}{}", to_seconds(time) / unit->size, unit->name);
}

}  // namespace pciemon
