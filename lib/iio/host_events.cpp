#include "iio/host_events.h"

#include <algorithm>

#include "perf/libpfm.h"

namespace pciemon::iio {
namespace {

constexpr double kBytesInALine = 64;
constexpr std::size_t kSlicesForEachGroup = 4;

// TOR_INSERTS, of requests from I/O. From Ice Lake on, an extension of the umask selects the request and its outcome.
constexpr unsigned kTableInserts = 0x35;
constexpr std::uint64_t kFromIo = 0x04;

struct RequestExtensions {
  std::uint64_t all;
  std::uint64_t misses;
  std::uint64_t to_local_memory;
  std::uint64_t to_remote_memory;
};
constexpr RequestExtensions kReadCurrent{0xc8f3ff, 0xc8f3fe, 0xc8f2ff, 0xc8f37f};  // PCIRdCur
constexpr RequestExtensions kFullWrite{0xcc43ff, 0xcc43fe, 0xcc42ff, 0xcc437f};    // ItoM

// On Skylake a filter register selects the request instead, and it serves the whole slice.
constexpr std::uint64_t kSkylakeAllFromIo = 0x34;
constexpr std::uint64_t kSkylakeMissesFromIo = 0x24;
constexpr std::uint64_t kSkylakeReadCurrent = 0x21e;
constexpr std::uint64_t kSkylakeFullWrite = 0x248;

perf::Event encode_host_event(const perf::Pmu& pmu, const HostEventCode& event) {
  if (const auto named = event.libpfm_name.empty() ? std::nullopt : perf::encode_from_tables(event.libpfm_name))
    return *named;
  perf::Fields fields{{"event", event.code}, {"umask", event.umask}};
  fields.insert(event.more_fields.begin(), event.more_fields.end());
  return perf::encode(pmu, fields);
}

HostEvent extended_request(const perf::Pmu& slice, HostFigure figure, std::uint64_t extension) {
  return {figure, perf::encode(slice, {{"event", kTableInserts}, {"umask", extension << 8U | kFromIo}})};
}

HostEvent filtered_request(const perf::Pmu& slice, HostFigure figure, std::uint64_t umask, std::uint64_t opcode) {
  return {figure, perf::encode(slice, {{"event", kTableInserts},
                                       {"umask", umask},
                                       {"filter_opc0", opcode},
                                       {"filter_rem", 1},
                                       {"filter_loc", 1},
                                       {"filter_nm", 1},
                                       {"filter_not_nm", 1}})};
}

// Both terms of each ratio come from one slice.
std::vector<HostEvent> events_of_slice(SliceEvents kind, const perf::Pmu& slice, bool is_first_group) {
  if (kind == SliceEvents::kFiltered && is_first_group) {
    return {filtered_request(slice, kIoReads, kSkylakeAllFromIo, kSkylakeReadCurrent),
            filtered_request(slice, kIoReadMisses, kSkylakeMissesFromIo, kSkylakeReadCurrent)};
  }
  if (kind == SliceEvents::kFiltered) {
    return {filtered_request(slice, kIoWrites, kSkylakeAllFromIo, kSkylakeFullWrite),
            filtered_request(slice, kIoWriteMisses, kSkylakeMissesFromIo, kSkylakeFullWrite)};
  }
  if (is_first_group) {
    return {extended_request(slice, kIoReads, kReadCurrent.all),
            extended_request(slice, kIoReadMisses, kReadCurrent.misses),
            extended_request(slice, kIoWrites, kFullWrite.all),
            extended_request(slice, kIoWriteMisses, kFullWrite.misses)};
  }
  return {extended_request(slice, kIoToLocalMemory, kReadCurrent.to_local_memory),
          extended_request(slice, kIoToRemoteMemory, kReadCurrent.to_remote_memory),
          extended_request(slice, kIoToLocalMemory, kFullWrite.to_local_memory),
          extended_request(slice, kIoToRemoteMemory, kFullWrite.to_remote_memory)};
}

}  // namespace

std::vector<HostGroup> plan_dram(const Generation& generation, const std::vector<perf::Pmu>& channels) {
  std::vector<HostGroup> groups;
  if (generation.host.dram_reads.empty()) return groups;
  for (const perf::Pmu& channel : channels) {
    HostGroup& group = groups.emplace_back(HostGroup{channel, {}});
    for (const HostEventCode& event : generation.host.dram_reads)
      group.events.push_back({kDramRead, encode_host_event(channel, event), kBytesInALine});
    for (const HostEventCode& event : generation.host.dram_writes)
      group.events.push_back({kDramWrite, encode_host_event(channel, event), kBytesInALine});
  }
  return groups;
}

// With sub-NUMA clusters each cluster hashes over its own slices, so the sample is spread over all their numbers.
std::vector<HostGroup> plan_ddio(const Generation& generation, const std::vector<perf::Pmu>& slices) {
  std::vector<HostGroup> groups;
  if (generation.host.slice_events == SliceEvents::kUnknown) return groups;
  const std::size_t sampled = std::min(2 * kSlicesForEachGroup, slices.size());
  for (std::size_t i = 0; i < sampled; ++i) {
    const perf::Pmu& slice = slices[i * slices.size() / sampled];
    groups.push_back({slice, events_of_slice(generation.host.slice_events, slice, i % 2 == 0)});
  }
  return groups;
}

std::vector<HostEvent> plan_iommu(const Generation& generation, const perf::Pmu& stack) {
  if (!generation.host.iommu_misses || !generation.host.iommu_walk_reads) return {};
  return {{kIommuMisses, encode_host_event(stack, *generation.host.iommu_misses)},
          {kIommuWalkReads, encode_host_event(stack, *generation.host.iommu_walk_reads)}};
}

}  // namespace pciemon::iio
