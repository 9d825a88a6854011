#pragma once

#include <optional>
#include <string>

#include "perf/pmu.h"

namespace pciemon::perf {

/// Whether a name starts with one unit, as "skx_unc_imc0::" does. "skx_unc_imc::", or no PMU at all, means every unit.
bool names_one_unit(const std::string& name);

/// Encodes a name such as "skx_unc_iio1::UNC_IO_DATA_REQ_OF_CPU:MEM_READ_PART0" from libpfm4's tables alone, whatever
/// CPU this is. Absent if the installed libpfm4 does not know it.
std::optional<Event> encode_from_tables(const std::string& name);

struct NamedEvent {
  std::uint32_t pmu_type = 0;
  Event event{};
};

/// Encodes a name for the PMU of this machine that libpfm4 finds for it. Throws Error if there is none.
NamedEvent encode_for_this_machine(const std::string& name);

}  // namespace pciemon::perf
