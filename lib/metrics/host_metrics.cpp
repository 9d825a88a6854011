#include <cmath>

#include "metrics/collectors.h"

namespace pciemon::metrics {
namespace {

// A figure that is counted only while somebody records would make a counter with holes.
void add_host_figure(Family& family, const Snapshot& snapshot, HostFigure figure, const Labels& more = {}) {
  for (const HostCount& count : snapshot.host) {
    if (count.figure != figure || !count.is_continuous) continue;
    Labels labels{std::to_string(count.socket)};
    if (count.stack) {
      labels.push_back(count.stack->die.index > 0 ? std::to_string(count.stack->die.index) : "");
      labels.push_back(std::to_string(count.stack->unit));
    }
    labels.insert(labels.end(), more.begin(), more.end());
    family.add(labels, std::floor(count.progress.amount));
  }
}

void add_configured_events(Families& families, const Snapshot& snapshot) {
  Family& counts = families.counter(
      "pciemon_uncore_events_total", {"event", "socket"},
      "Counts of a configured uncore event over the socket's units, scaled by the time really counted.");
  Family& observed = families.counter(
      "pciemon_uncore_event_observed_seconds_total", {"event", "socket"},
      "Time for which a configured uncore event was really counted, as the mean of the socket's units.");
  for (const HostCount& count : snapshot.host) {
    if (count.figure != kConfiguredEvent) continue;
    const Labels labels{count.name, std::to_string(count.socket)};
    counts.add(labels, std::floor(count.progress.amount));
    observed.add(labels, to_seconds(count.observed));
  }
}

void add_dram(Families& families, const Snapshot& snapshot) {
  Family& bytes = families.counter("pciemon_dram_bytes_total", {"socket", "access"},
                                   "Bytes that cores and devices read from or wrote to the socket's memory.");
  add_host_figure(bytes, snapshot, kDramRead, {"read"});
  add_host_figure(bytes, snapshot, kDramWrite, {"write"});
  Family& ceiling = families.gauge("pciemon_dram_ceiling_bytes_per_second", {"socket"},
                                   "What the memory channels in use would carry at their configured speed. Absent "
                                   "unless SMBIOS gives that speed.");
  for (const HostCount& count : snapshot.host) {
    if (count.figure == kDramRead) ceiling.add({std::to_string(count.socket)}, count.ceiling);
  }
}

void add_ddio(Families& families, const Snapshot& snapshot) {
  Family& requests = families.counter(
      "pciemon_ddio_sampled_requests_total", {"socket", "access"},
      "Reads and full-line writes of the socket's devices, at a sample of the cache's slices. With counting.ddio.");
  add_host_figure(requests, snapshot, kIoReads, {"read"});
  add_host_figure(requests, snapshot, kIoWrites, {"write"});
  Family& misses = families.counter("pciemon_ddio_sampled_misses_total", {"socket", "access"},
                                    "Those of the sampled requests that missed the cache. The others were hits.");
  add_host_figure(misses, snapshot, kIoReadMisses, {"read"});
  add_host_figure(misses, snapshot, kIoWriteMisses, {"write"});
  Family& targets = families.counter("pciemon_io_sampled_requests_total", {"socket", "memory"},
                                     "Another sample of those requests, by whether they went to local or remote "
                                     "memory. With counting.ddio, from Ice Lake on.");
  add_host_figure(targets, snapshot, kIoToLocalMemory, {"local"});
  add_host_figure(targets, snapshot, kIoToRemoteMemory, {"remote"});
}

void add_stack_figures(Families& families, const Snapshot& snapshot) {
  const Labels labels{"socket", "die", "stack"};
  add_host_figure(families.counter("pciemon_iommu_misses_total", labels,
                                   "Address translations that missed the IOMMU's cache. With counting.iommu."),
                  snapshot, kIommuMisses);
  add_host_figure(families.counter("pciemon_iommu_walk_reads_total", labels,
                                   "Memory reads with which the IOMMU walked its page tables. With counting.iommu."),
                  snapshot, kIommuWalkReads);
  add_host_figure(families.counter("pciemon_remote_dma_bytes_total", labels,
                                   "Bytes of a stack's DMA that went to or came from the other socket's memory. On a "
                                   "Zen 4 EPYC with two sockets."),
                  snapshot, kRemoteDma);
}

}  // namespace

void add_host_metrics(Families& families, const Snapshot& snapshot) {
  add_host_figure(families.counter("pciemon_upi_sent_bytes_total", {"socket"},
                                   "Data bytes that the socket sent to other sockets. Heavy UPI traffic beside PCIe "
                                   "traffic is the sign of a device that is used from the wrong socket."),
                  snapshot, kUpiSent);
  add_configured_events(families, snapshot);
  add_dram(families, snapshot);
  add_ddio(families, snapshot);
  add_stack_figures(families, snapshot);
}

}  // namespace pciemon::metrics
