#include "iio/host_events.h"

#include <fmt/format.h>

#include <algorithm>

#include "host/error.h"
#include "host/log.h"
#include "perf/libpfm.h"

namespace pciemon::iio {

using sources::SocketEvent;
using sources::SocketGroup;

namespace {

constexpr double kBytesInALine = 64;
constexpr double kBytesInATransfer = 8;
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

SocketEvent extended_request(const perf::Pmu& slice, HostFigure figure, std::uint64_t extension) {
  return {figure, perf::encode(slice, {{"event", kTableInserts}, {"umask", extension << 8U | kFromIo}})};
}

SocketEvent filtered_request(const perf::Pmu& slice, HostFigure figure, std::uint64_t umask, std::uint64_t opcode) {
  return {figure, perf::encode(slice, {{"event", kTableInserts},
                                       {"umask", umask},
                                       {"filter_opc0", opcode},
                                       {"filter_rem", 1},
                                       {"filter_loc", 1},
                                       {"filter_nm", 1},
                                       {"filter_not_nm", 1}})};
}

// Both terms of each ratio come from one slice.
std::vector<SocketEvent> events_of_slice(SliceEvents kind, const perf::Pmu& slice, bool is_first_group) {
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

// A link moves two bytes in each transfer, and eight of nine flits can be data. The speeds are each generation's best.
std::optional<double> upi_ceiling(const Generation& generation) {
  const std::map<unsigned, double> gigatransfers{{0x55, 10.4}, {0x6a, 11.2}, {0x8f, 16},
                                                 {0xcf, 20},   {0xad, 24},   {0xaf, 24}};
  const auto speed = gigatransfers.find(generation.model.value_or(0));
  return speed != gigatransfers.end() ? std::optional(speed->second * 2e9 * 8 / 9) : std::nullopt;
}

// Data flits sent on each link (UNC_UPI_TxL_FLITS.ALL_DATA). Nine flits carry one 64-byte line.
std::vector<SocketGroup> plan_upi(const std::vector<perf::Pmu>& links, std::optional<double> ceiling) {
  std::vector<SocketGroup> groups;
  groups.reserve(links.size());
  for (const perf::Pmu& link : links)
    groups.push_back(
        {link, {{kUpiSent, encode_host_event(link, {0x02, 0x0f}), kBytesInALine / 9, "", false, ceiling}}});
  return groups;
}

// UNC_I_FAF_INSERTS and _OCCUPANCY, UNC_I_TRANSACTIONS.WR_PREF, UNC_I_CACHE_TOTAL_OCCUPANCY.MEM and UNC_I_CLOCKTICKS. A
// unit has two counters, so the kernel has the groups take turns.
std::vector<SocketGroup> plan_latency(const std::vector<perf::Pmu>& ring_ports) {
  std::vector<SocketGroup> groups;
  for (const perf::Pmu& unit : ring_ports) {
    const auto event = [&](HostFigure figure, std::uint64_t code, std::uint64_t umask) {
      return SocketEvent{.figure = figure,
                         .event = perf::encode(unit, {{"event", code}, {"umask", umask}}),
                         .zero_proves_nothing = true};
    };
    groups.push_back({unit, {event(kInboundReads, 0x18, 0), event(kInboundReadCycles, 0x19, 0)}});
    groups.push_back({unit, {event(kInboundWrites, 0x11, 0x08), event(kInboundCycles, 0x0f, 0x04)}});
    groups.push_back({unit, {event(kInboundClock, 0x01, 0)}});
  }
  return groups;
}

// SMBIOS type 17 has each module's configured MT/s at offset 0x20. Only root may read it.
std::optional<double> configured_memory_transfers(const FileTree& sysfs) {
  constexpr unsigned kConfiguredSpeed = 0x20;
  constexpr std::uint32_t kWord = 0xffff;
  const std::string folder = "firmware/dmi/entries/";
  for (const std::string& entry : sysfs.list("firmware/dmi/entries")) {
    if (!entry.starts_with("17-") || sysfs.read_integer<unsigned>(folder + entry + "/length") < kConfiguredSpeed + 2)
      continue;
    const std::uint32_t speed = sysfs.read_dword(folder + entry + "/raw", kConfiguredSpeed).value_or(0) & kWord;
    if (speed >= 1600 && speed < kWord) return speed * 1e6;  // some firmware gives half of it, in MHz
  }
  return std::nullopt;
}

}  // namespace

std::vector<SocketGroup> plan_dram(const Generation& generation, const std::vector<perf::Pmu>& channels,
                                   std::optional<double> transfers_per_second) {
  std::vector<SocketGroup> groups;
  if (generation.host.dram_reads.empty()) return groups;
  for (const perf::Pmu& channel : channels) {
    SocketGroup& group = groups.emplace_back(SocketGroup{channel, {}});
    // A running socket always uses its memory, so there a zero shows that the event does not work.
    const auto add = [&](HostFigure figure, const HostEventCode& code, std::optional<double> ceiling) {
      group.events.push_back({figure, encode_host_event(channel, code), kBytesInALine, "", true, ceiling});
    };
    for (const HostEventCode& code : generation.host.dram_reads)
      add(kDramRead, code,
          transfers_per_second ? std::optional(*transfers_per_second * kBytesInATransfer) : std::nullopt);
    for (const HostEventCode& code : generation.host.dram_writes) add(kDramWrite, code, std::nullopt);
  }
  return groups;
}

// With sub-NUMA clusters each cluster hashes over its own slices, so the sample is spread over all their numbers.
std::vector<SocketGroup> plan_ddio(const Generation& generation, const std::vector<perf::Pmu>& slices) {
  std::vector<SocketGroup> groups;
  if (generation.host.slice_events == SliceEvents::kUnknown) return groups;
  const std::size_t sampled = std::min(2 * kSlicesForEachGroup, slices.size());
  for (std::size_t i = 0; i < sampled; ++i) {
    const perf::Pmu& slice = slices[i * slices.size() / sampled];
    groups.push_back({slice, events_of_slice(generation.host.slice_events, slice, i % 2 == 0)});
  }
  return groups;
}

std::vector<SocketEvent> plan_iommu(const Generation& generation, const perf::Pmu& stack) {
  if (!generation.host.iommu_misses || !generation.host.iommu_walk_reads) return {};
  const auto row = [&](HostFigure figure, const HostEventCode& code) {
    return SocketEvent{.figure = figure,
                       .event = encode_host_event(stack, code),
                       .zero_proves_nothing = generation.host.iommu_counter_is_disputed};
  };
  return {row(kIommuMisses, *generation.host.iommu_misses), row(kIommuWalkReads, *generation.host.iommu_walk_reads)};
}

std::vector<sources::SocketFamily> plan_host(const FileTree& sysfs, const Uncore& uncore,
                                             const sampling::Settings& settings) {
  using sources::Counted;
  std::vector<sources::SocketFamily> families;
  const auto add = [&](const std::string& subject, Counted when, const auto& plan) {
    try {
      families.push_back({subject, plan(), when});
    } catch (const Error& error) {
      log::warning(fmt::format("{} is not counted: {}", subject, error.what()));
    }
  };
  if (settings.upi)
    add("UPI traffic", Counted::kAlways, [&] { return plan_upi(uncore.upi, upi_ceiling(*uncore.generation)); });
  for (const sampling::CustomEvent& custom : settings.events)
    add("event '" + custom.name + "'", Counted::kAlways, [&] { return sources::plan_configured_event(sysfs, custom); });
  if (settings.dram) {
    add("memory traffic", Counted::kAlways, [&] {
      return plan_dram(*uncore.generation, perf::find_pmus(sysfs, "uncore_imc"), configured_memory_transfers(sysfs));
    });
  }
  if (settings.ddio || settings.details_on_request) {
    add("DDIO", settings.ddio ? Counted::kAlways : Counted::kOnRequest,
        [&] { return plan_ddio(*uncore.generation, perf::find_pmus(sysfs, "uncore_cha")); });
  }
  if (settings.latency || settings.details_on_request) {
    add("inbound latency", settings.latency ? Counted::kAlways : Counted::kOnRequest,
        [&] { return plan_latency(perf::find_pmus(sysfs, "uncore_irp")); });
  }
  return families;
}

}  // namespace pciemon::iio
