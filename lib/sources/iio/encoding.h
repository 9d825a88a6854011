#pragma once

#include "iio/counting_plan.h"
#include "iio/generation.h"
#include "perf/pmu.h"

namespace pciemon::iio {

/// The bandwidth events count in this unit in every generation (Intel's perfmon event tables).
inline constexpr double kBytesPerCount = 4;

/// A request for more is split, so this is the documented scale of the request counters.
inline constexpr double kBytesPerRequest = 64;

/// From the PMU's sysfs `format`. Throws Error if that lacks a field.
perf::Event encode_from_format(const perf::Pmu& pmu, Flow flow, PartMask parts);

/// From libpfm4's tables; absent if the installed version lacks the generation.
std::optional<perf::Event> encode_from_libpfm(const Generation& generation, Flow flow, PartMask parts);

/// From libpfm4 where it knows the PMU, and from the format elsewhere.
perf::Event encode(const Generation& generation, const perf::Pmu& pmu, const PlannedEvent& event);

/// The `event` field, which decides the counters that an event can use.
unsigned code_of(const Generation& generation, const PlannedEvent& event);
inline unsigned code_of(const perf::Event& event) { return event[0] & 0xffU; }

/// Configuration reads of one part, for the probe.
constexpr unsigned code_of(ConfigReadEvent event) { return event == ConfigReadEvent::kRequests ? 0xc1 : 0x84; }
perf::Event encode_config_reads(const perf::Pmu& pmu, ConfigReadEvent event, int part);

/// The free-running counters that serve as proxies, in the order in which a unit's group holds them.
std::vector<FreeRunningEvent> free_running_events(const Generation& generation);
perf::Event encode_free_running(const perf::Pmu& free_running, const FreeRunningEvent& event);

}  // namespace pciemon::iio
