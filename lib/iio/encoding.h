#pragma once

#include "iio/generation.h"
#include "model/flow.h"
#include "perf/pmu.h"

namespace pciemon::iio {

/// The bandwidth events count in this unit in every generation (Intel's perfmon event tables).
inline constexpr double kBytesPerCount = 4;

/// Bit p selects part p. The traffic of all selected parts adds up in one counter.
using PartMask = unsigned;

constexpr PartMask mask_of(int part) { return 1U << static_cast<unsigned>(part); }
constexpr PartMask all_parts(int parts) { return mask_of(parts) - 1; }

/// From the PMU's sysfs `format`. Throws Error if that lacks a field.
perf::Event encode_from_format(const perf::Pmu& pmu, Flow flow, PartMask parts);

/// From libpfm4's tables; absent if the installed version lacks the generation.
std::optional<perf::Event> encode_from_libpfm(const Generation& generation, Flow flow, PartMask parts);

/// From libpfm4 where it knows the PMU, and from the format elsewhere.
perf::Event encode(const Generation& generation, const perf::Pmu& pmu, Flow flow, PartMask parts);

/// Configuration reads of one part, for the probe.
perf::Event encode_config_reads(const perf::Pmu& pmu, ConfigReadEvent event, int part);

/// `bw_in_portN` of a `uncore_iio_free_running` PMU.
perf::Event encode_inbound_signal(const perf::Pmu& free_running, int part);

/// Data flits sent on one UPI link (UNC_UPI_TxL_FLITS.ALL_DATA). Nine flits carry one 64-byte line.
perf::Event encode_upi_data_sent(const perf::Pmu& upi);
inline constexpr double kUpiBytesPerCount = 64.0 / 9;

}  // namespace pciemon::iio
