#include "perf/pmu.h"

#include <fmt/format.h>

#include <algorithm>

#include "host/error.h"

namespace pciemon::perf {
namespace {

// The kernel leaves the number off when a type has a single unit.
std::optional<int> unit_number(std::string_view name, const std::string& family) {
  if (name == family) return 0;
  if (!name.starts_with(family + "_")) return std::nullopt;
  return parse_integer<std::uint16_t>(name.substr(family.size() + 1));
}

}  // namespace

std::optional<FormatField> parse_format_field(std::string_view text) {
  constexpr std::array<std::string_view, 3> kWords{"config", "config1", "config2"};
  const auto pieces = split(text, ':');
  const auto* word = std::ranges::find(kWords, pieces.front());
  if (pieces.size() != 2 || word == kWords.end()) return std::nullopt;
  FormatField field{static_cast<std::size_t>(word - kWords.begin()), 0};
  for (const int bit : parse_number_list(pieces.back())) {
    if (bit > 63) return std::nullopt;
    field.bits |= std::uint64_t{1} << static_cast<unsigned>(bit);
  }
  return field.bits != 0 ? std::optional(field) : std::nullopt;
}

std::vector<Pmu> find_pmus(const FileTree& sysfs, const std::string& family) {
  std::vector<Pmu> pmus;
  for (const auto& name : sysfs.list(kPmuFolder)) {
    const auto number = unit_number(name, family);
    if (!number) continue;
    const std::string path = fmt::format("{}/{}/", kPmuFolder, name);
    const auto type = sysfs.read_integer<std::uint32_t>(path + "type");
    if (!type) continue;
    Pmu pmu{name, *number, *type, parse_number_list(sysfs.read(path + "cpumask").value_or("")), {}};
    for (const auto& field : sysfs.list(path + "format")) {
      const auto text = sysfs.read(fmt::format("{}format/{}", path, field));
      if (const auto parsed = parse_format_field(text.value_or(""))) pmu.format.emplace(field, *parsed);
    }
    pmus.push_back(std::move(pmu));
  }
  std::ranges::sort(pmus, {}, &Pmu::number);
  return pmus;
}

std::string family_of(const std::string& pmu_name) {
  const auto end = pmu_name.find_last_not_of("0123456789");
  return end != std::string::npos && pmu_name[end] == '_' ? pmu_name.substr(0, end) : pmu_name;
}

Event encode(const Pmu& pmu, const Fields& fields) {
  Event event{};
  for (const auto& [name, value] : fields) {
    const auto field = pmu.format.find(name);
    if (field == pmu.format.end()) {
      std::vector<std::string> known;
      for (const auto& entry : pmu.format) known.push_back(entry.first);
      throw Error(fmt::format("cannot encode an event for {}: it has no field '{}', only: {}", pmu.name, name,
                              join(known, ", ")));
    }
    std::uint64_t rest = value;
    for (std::uint64_t bit = 1; bit != 0; bit <<= 1U) {
      if ((field->second.bits & bit) == 0) continue;
      if ((rest & 1U) != 0) event.at(field->second.word) |= bit;
      rest >>= 1U;
    }
    if (rest != 0) {
      throw Error(fmt::format("cannot encode an event for {}: {:#x} is too wide for '{}'", pmu.name, value, name));
    }
  }
  return event;
}

}  // namespace pciemon::perf
