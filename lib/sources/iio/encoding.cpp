#include "iio/encoding.h"

#include <fmt/format.h>

#include "perf/libpfm.h"

namespace pciemon::iio {
namespace {

struct FlowEvent {
  unsigned code;
  unsigned umask;
  std::string_view libpfm_name;
};

constexpr PerFlow<FlowEvent> kFlowEvents{{
    {0x83, 0x04, "DATA_REQ_OF_CPU:MEM_READ"},
    {0x83, 0x01, "DATA_REQ_OF_CPU:MEM_WRITE"},
    {0xc0, 0x04, "DATA_REQ_BY_CPU:MEM_READ"},
    {0xc0, 0x01, "DATA_REQ_BY_CPU:MEM_WRITE"},
    {0x83, 0x08, "DATA_REQ_OF_CPU:PEER_READ"},
    {0x83, 0x02, "DATA_REQ_OF_CPU:PEER_WRITE"},
    {0xc0, 0x08, "DATA_REQ_BY_CPU:PEER_READ"},
    {0xc0, 0x02, "DATA_REQ_BY_CPU:PEER_WRITE"},
}};

constexpr std::uint64_t kPostedNonPostedAndCompletions = 7;

// TXN_REQ_OF_CPU counts the requests of DATA_REQ_OF_CPU, under the same umasks.
constexpr unsigned kTransactions = 0x84;

EventCode event_code_of(const Generation& generation, const PlannedEvent& event) {
  if (event.measure == Measure::kRequests && event.flows == std::vector{kDmaRead}) return generation.read_requests;
  EventCode combined{event.measure == Measure::kRequests ? kTransactions : kFlowEvents.at(event.flows.front()).code};
  for (const Flow flow : event.flows) combined.umask |= kFlowEvents.at(flow).umask;
  return combined;
}

perf::Event encode_for_parts(const perf::Pmu& pmu, EventCode event, PartMask parts) {
  return perf::encode(
      pmu,
      {{"event", event.code}, {"umask", event.umask}, {"ch_mask", parts}, {"fc_mask", kPostedNonPostedAndCompletions}});
}

}  // namespace

perf::Event encode_from_format(const perf::Pmu& pmu, Flow flow, PartMask parts) {
  return encode_for_parts(pmu, {kFlowEvents.at(flow).code, kFlowEvents.at(flow).umask}, parts);
}

// Part by part: libpfm4 refuses to combine parts on Ice Lake, and its "ANY" on Skylake includes the IOMMU's accesses.
std::optional<perf::Event> encode_from_libpfm(const Generation& generation, Flow flow, PartMask parts) {
  if (generation.libpfm_events.empty()) return std::nullopt;
  perf::Event combined{};
  for (int part = 0; part < generation.parts; ++part) {
    if ((parts & mask_of(part)) == 0) continue;
    const auto event = perf::encode_from_tables(
        fmt::format("{}{}_PART{}", generation.libpfm_events, kFlowEvents.at(flow).libpfm_name, part));
    if (!event) return std::nullopt;
    combined[0] |= event->front();
  }
  return combined;
}

perf::Event encode(const Generation& generation, const perf::Pmu& pmu, const PlannedEvent& event) {
  if (event.measure == Measure::kBytes && event.flows.size() == 1) {
    if (const auto named = encode_from_libpfm(generation, event.flows.front(), event.parts)) return *named;
  }
  return encode_for_parts(pmu, event_code_of(generation, event), event.parts);
}

unsigned code_of(const Generation& generation, const PlannedEvent& event) {
  return event_code_of(generation, event).code;
}

perf::Event encode_config_reads(const perf::Pmu& pmu, ConfigReadEvent event, int part) {
  const unsigned umask = event == ConfigReadEvent::kRequests ? 0x40 : 0x80;
  return encode_for_parts(pmu, {code_of(event), umask}, mask_of(part));
}

std::vector<FreeRunningEvent> free_running_events(const Generation& generation) {
  std::vector<FreeRunningEvent> events;
  for (int part = 0; part < generation.parts; ++part) {
    events.push_back({kDmaWrite, part});
    if (generation.free_running.counts_reads) events.push_back({kDmaRead, part});
  }
  return events;
}

// `bw_in_portN`, or Skylake's `bw_out_portN`.
perf::Event encode_free_running(const perf::Pmu& free_running, const FreeRunningEvent& event) {
  return perf::encode(free_running, {{"event", 0xff}, {"umask", (event.flow == kDmaWrite ? 0x20 : 0x24) + event.part}});
}

}  // namespace pciemon::iio
