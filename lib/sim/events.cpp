#include "sim/events.h"

#include <map>

namespace pciemon::sim {
namespace {

constexpr unsigned kDeviceBytes = 0x83;
constexpr unsigned kDeviceRequests = 0x84;
constexpr unsigned kCpuBytes = 0xc0;
constexpr unsigned kCpuRequests = 0xc1;
constexpr unsigned kCompletionBufferInserts = 0xc2;

// In the order of their umask bits.
constexpr std::array<Flow, 4> kDeviceFlows{kDmaWrite, kPeerWrite, kDmaRead, kPeerRead};
constexpr std::array<Flow, 4> kCpuFlows{kMmioWrite, kWrittenByPeer, kMmioRead, kReadByPeer};

unsigned event_code(const perf::Event& event) { return event[0] & 0xffU; }
unsigned event_umask(const perf::Event& event) { return event[0] >> 8U & 0xffU; }

std::uint64_t bits_of(int part, std::initializer_list<Flow> flows) {
  std::uint64_t bits = 0;
  for (const Flow flow : flows) bits |= source_bit(part, flow);
  return bits;
}

void select_part(const Processor& processor, unsigned code, unsigned umask, int part, Selection& selection) {
  for (unsigned bit = 0; bit < kDeviceFlows.size(); ++bit) {
    if ((umask >> bit & 1U) == 0) continue;
    if (code == kDeviceBytes || code == kDeviceRequests) selection.sources |= source_bit(part, kDeviceFlows.at(bit));
    if (code == kCpuBytes) selection.sources |= source_bit(part, kCpuFlows.at(bit));
  }
  const bool is_old = processor.is_before_sapphire_rapids();
  if (!is_old && code == kCompletionBufferInserts && umask == 0x04)
    selection.sources |= bits_of(part, {kDmaRead, kPeerRead});
  const bool completions = !is_old && code == kDeviceRequests && umask == 0x80;
  if (completions) selection.sources |= bits_of(part, {kMmioRead, kReadByPeer});
  if (completions || (is_old && code == kCpuRequests && umask == 0x40))
    selection.config_read_parts |= 1U << static_cast<unsigned>(part);
}

}  // namespace

Selection decode_programmable(const Processor& processor, const perf::Event& event) {
  const unsigned code = event_code(event);
  Selection selection{.counts_requests = code == kDeviceRequests || code == kCompletionBufferInserts};
  const bool all_classes = (event[0] >> (processor.parts == 4 ? 44U : 48U) & 7U) == 7;
  for (int part = 0; all_classes && part < processor.parts; ++part) {
    if ((event[0] >> static_cast<unsigned>(36 + part) & 1U) != 0)
      select_part(processor, code, event_umask(event), part, selection);
  }
  return selection;
}

std::optional<Selection> decode_free_running(const Processor& processor, const perf::Event& event) {
  const int index = static_cast<int>(event_umask(event)) - 0x20;
  if (event_code(event) != 0xff || index < 0 || index >= 8) return std::nullopt;
  const double scale = processor.parts == 4 ? 4 : 32;
  // Skylake has four parts, and its other four counters face outwards.
  if (index >= processor.parts)
    return Selection{bits_of(index - 4, {kDmaRead, kPeerRead, kMmioWrite, kWrittenByPeer}), scale};
  return Selection{bits_of(index, {kDmaWrite, kPeerWrite, kMmioRead, kReadByPeer}), scale};
}

Selection decode_ring_port(const perf::Event& event) {
  static const std::map<std::uint64_t, HostFigure> figures{{0x18, kInboundReads},
                                                           {0x19, kInboundReadCycles},
                                                           {0x0811, kInboundWrites},
                                                           {0x040f, kInboundCycles},
                                                           {0x01, kInboundClock}};
  return figures.contains(event[0]) ? Selection{std::uint64_t{1} << figures.at(event[0]), 1} : Selection{};
}

// The links of a socket share its data evenly.
Selection decode_upi(const perf::Event& event) {
  const bool is_data = event_code(event) == 0x02 && event_umask(event) == 0x0f;
  return {is_data ? 1U : 0U, 64.0 / 9 * kUpiLinks};
}

// Memory traffic spreads evenly over the channels, and on Xeon 6 over their halves.
Selection decode_memory(const Processor& processor, const perf::Event& event) {
  const bool is_skylake = processor.parts == 4;
  const std::uint64_t code = processor.is_xeon6() && event_code(event) == 0x06 ? event[0] - 1 : event[0];
  const std::uint64_t reads = is_skylake ? 0x0304 : processor.is_before_sapphire_rapids() ? 0x0f04 : 0xcf05;
  const std::uint64_t writes = is_skylake ? 0x0c04 : processor.is_before_sapphire_rapids() ? 0x3004 : 0xf005;
  return {code == reads    ? 1U << kDramRead
          : code == writes ? 1U << kDramWrite
                           : 0U,
          64.0 * processor.memory_channels * (processor.is_xeon6() ? 2 : 1)};
}

Selection decode_slice(const Processor& processor, const perf::Event& event) {
  static const std::map<std::uint64_t, std::size_t> source_of_extension{
      {0xc8f3ff, kIoReads},
      {0xc8f3fe, kIoReadMisses},
      {0xc8f2ff, kIoToLocalMemory},
      {0xc8f37f, kIoToRemoteMemory},
      {0xcc43ff, kIoWrites},
      {0xcc43fe, kIoWriteMisses},
      {0xcc42ff, kIoToLocalMemory + kWritesAfterReads},
      {0xcc437f, kIoToRemoteMemory + kWritesAfterReads}};
  const auto source = source_of_extension.find(event[0] >> 32U);
  if ((event[0] & 0xffffU) != 0x0435 || source == source_of_extension.end()) return {};
  return {std::uint64_t{1} << source->second, static_cast<double>(processor.cache_slices)};
}

std::optional<Selection> decode_iommu(const Processor& processor, const perf::Event& event) {
  const bool is_skylake = processor.parts == 4;
  const std::uint64_t walk_reads = is_skylake                              ? 0x710000000484
                                   : processor.is_before_sapphire_rapids() ? 0x4041
                                                                           : 0xc041;
  if (event[0] == (is_skylake ? 0x2041 : 0x2040)) return Selection{1U << kIommuMisses, 1};
  if (event[0] == walk_reads) return Selection{1U << kIommuWalkReads, 1};
  return std::nullopt;
}

// A short request fills a beat, so beats are counted as requests are. Zen 4 has no event for both sockets.
std::pair<int, Selection> decode_fabric(const Processor& processor, const perf::Event& event) {
  const auto code = static_cast<unsigned>(event_code(event) | (event[0] >> 32U & 0x3fU) << 8U);
  const auto umask = static_cast<unsigned>(event_umask(event) | (event[0] >> 24U & 0xfU) << 8U);
  const bool is_known =
      (code & 0x83fU) == 0x81f && (umask & 0x3feU) == 0x3fe && (umask < 0xc00 || processor.family > 0x19);
  const Flow flow = (umask & 1U) != 0 ? kDmaWrite : kDmaRead;
  Selection selection{.counts_requests = true};
  if (is_known && (umask & 0x400U) != 0) selection.sources |= source_bit(0, flow);
  if (is_known && (umask & 0x800U) != 0) selection.sources |= source_bit(kPartOfRemoteDma, flow);
  return {static_cast<int>(code >> 6U) - 0x20, selection};
}

// On Xeon 6 the kernel would put events 0x84 and 0xc1 on counters that do not count them. The simulator refuses that
// instead.
CounterDemand counters_needed(const Processor& processor, const perf::Event& event) {
  if (processor.is_amd()) return {.of_a_fabric = 1};
  const unsigned code = event_code(event);
  if (code == kDeviceBytes || (code == kDeviceRequests && processor.is_xeon6())) return {.low = 1};
  if (code == kCpuBytes || (code == kCpuRequests && processor.is_xeon6())) return {.high = 1};
  return {.any = 1};
}

}  // namespace pciemon::sim
