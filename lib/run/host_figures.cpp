#include "run/host_figures.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "model/rates.h"

namespace pciemon::run {
namespace {

constexpr double kPageBytes = 4096;

// Below these, rings and interrupts outweigh the bulk DMA that the ratios are about.
constexpr double kFewestSampledRequestsPerSecond = 1000;
constexpr double kLeastDmaBytesPerSecond = 1e6;
constexpr double kLeastDmaForALatency = 100e6;

std::optional<double> rate_of(const HostRates& rates, const std::string& place, HostFigure figure) {
  const auto found = rates.find({place, figure});
  return found != rates.end() ? std::optional(found->second) : std::nullopt;
}

// A stack seems to stop its clock while it is idle, so its own ticks a second are too few under bursts.
double clock_of_the_stacks(const HostRates& rates) {
  double fastest = 0;
  for (const auto& [key, rate] : rates) fastest = std::max(fastest, key.second == kInboundClock ? rate : 0);
  return fastest;
}

std::optional<double> sum_of(std::optional<double> a, std::optional<double> b) {
  return a && b ? std::optional(*a + *b) : std::nullopt;
}

std::optional<double> share_of_requests(std::optional<double> some, std::optional<double> all) {
  return some && all >= kFewestSampledRequestsPerSecond ? std::optional(std::min(*some / *all, 1.0)) : std::nullopt;
}

}  // namespace

std::string socket_place(int socket) { return fmt::format("socket{}", socket); }

SocketFigures figures_of_socket(const HostRates& rates, const std::string& place) {
  const auto rate = [&](HostFigure figure) { return rate_of(rates, place, figure); };
  SocketFigures figures{.place = place,
                        .dram_read = rate(kDramRead),
                        .dram_write = rate(kDramWrite),
                        .upi_sent = rate(kUpiSent),
                        .read_miss_share = share_of_requests(rate(kIoReadMisses), rate(kIoReads)),
                        .write_miss_share = share_of_requests(rate(kIoWriteMisses), rate(kIoWrites)),
                        .remote_share = share_of_requests(rate(kIoToRemoteMemory),
                                                          sum_of(rate(kIoToLocalMemory), rate(kIoToRemoteMemory)))};
  if (const auto dram = sum_of(figures.dram_read, figures.dram_write); dram && rate(kDramCeiling) > 0)
    figures.dram_share = *dram / *rate(kDramCeiling);
  return figures;
}

StackFigures figures_of_stack(const HostRates& rates, const std::string& place, const PerDirection<double>& dma) {
  const double dma_bytes_per_second = dma[kToDevice] + dma[kFromDevice];
  const auto per_page = [&](HostFigure figure) -> std::optional<double> {
    const auto events = rate_of(rates, place, figure);
    if (!events || dma_bytes_per_second < kLeastDmaBytesPerSecond) return std::nullopt;
    return *events * kPageBytes / dma_bytes_per_second;
  };
  // A request is one line of 64 bytes. If they do not make up the stack's bytes, the unit is another's, or the event is
  // not what it is taken for.
  const auto latency = [&](std::optional<double> cycles, HostFigure requests,
                           Direction direction) -> std::optional<double> {
    const double lines = dma.at(direction) / 64;
    const auto inserts = rate_of(rates, place, requests);
    const double clock = clock_of_the_stacks(rates);
    if (dma.at(direction) < kLeastDmaForALatency ||
        !(cycles > 0 && clock > 0 && inserts > 0.8 * lines && inserts < 1.25 * lines))
      return std::nullopt;
    return *cycles / *inserts / clock;
  };
  // The two are counted at different times, so their difference is good only if the writes have most of it.
  const auto read_cycles = rate_of(rates, place, kInboundReadCycles);
  const double write_cycles = rate_of(rates, place, kInboundCycles).value_or(0) - read_cycles.value_or(0);
  const auto remote =
      dma_bytes_per_second >= kLeastDmaBytesPerSecond ? rate_of(rates, place, kRemoteDma) : std::nullopt;
  return {place,
          per_page(kIommuMisses),
          per_page(kIommuWalkReads),
          latency(read_cycles, kInboundReads, kToDevice),
          write_cycles >= read_cycles.value_or(0) ? latency(write_cycles, kInboundWrites, kFromDevice) : std::nullopt,
          remote ? std::optional(std::min(*remote / dma_bytes_per_second, 1.0)) : std::nullopt};
}

std::optional<double> load_between_sockets(const HostRates& rates) {
  std::optional<double> highest;
  for (const auto& [key, rate] : rates) {
    if (key.second == kUpiSent) highest = std::max(highest, utilization(rate, rate_of(rates, key.first, kUpiCeiling)));
  }
  return highest;
}

HostFigures figures_of_host(const HostRates& rates, const std::map<std::string, PerDirection<double>>& dma_by_stack) {
  std::set<std::string> sockets;
  for (const auto& entry : rates) {
    if (!is_of_a_stack(entry.first.second)) sockets.insert(entry.first.first);
  }
  HostFigures figures;
  for (const std::string& socket : sockets) figures.sockets.push_back(figures_of_socket(rates, socket));
  for (const auto& [stack, dma] : dma_by_stack) {
    const StackFigures of_stack = figures_of_stack(rates, stack, dma);
    if (of_stack.misses_per_page || of_stack.walk_reads_per_page || of_stack.read_latency || of_stack.write_latency ||
        of_stack.remote_share)
      figures.stacks.push_back(of_stack);
  }
  return figures;
}

}  // namespace pciemon::run
