#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "host/file_tree.h"

namespace pciemon::perf {

/// The `config`, `config1` and `config2` words of perf_event_attr.
using Event = std::array<std::uint64_t, 3>;

/// Values by the names of a PMU's format fields, such as {"event", 0x83}.
using Fields = std::map<std::string, std::uint64_t>;

struct FormatField {
  std::size_t word = 0;
  std::uint64_t bits = 0;  ///< Where the value goes, lowest bit first. The bits need not be adjacent.
};

/// A folder of /sys/bus/event_source/devices.
struct Pmu {
  std::string name;
  int number = 0;  ///< The N of `uncore_iio_N`.
  std::uint32_t type = 0;
  std::vector<int> cpus;  ///< One CPU of each die that is online.
  std::map<std::string, FormatField> format;
};

inline const std::string kPmuFolder = "bus/event_source/devices";

/// "config:0-7", "config1:18" or "config:8-15,32-55".
std::optional<FormatField> parse_format_field(std::string_view text);

/// The PMU called `family`, and those called `family_N`, by number. Numbers have gaps.
std::vector<Pmu> find_pmus(const FileTree& sysfs, const std::string& family);

/// "uncore_imc" for "uncore_imc_3".
std::string family_of(const std::string& pmu_name);

/// Throws Error for a field that the PMU lacks or a value that does not fit: the kernel would drop such bits silently.
Event encode(const Pmu& pmu, const Fields& fields);

}  // namespace pciemon::perf
