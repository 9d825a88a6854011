#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/cpu.h"

namespace pciemon::iio {

/// Where the root bus of a stack is published.
enum class BusSource { kKernelFiles, kRegisters, kNowhere };

/// The N of `uncore_iio_N` by the stack's number in the address decoder (SAD).
using UnitOfSad = std::map<int, int>;

/// The events that can count reads of a root port's configuration space.
enum class ConfigReadEvent {
  kRequests,     ///< TXN_REQ_BY_CPU.CFG_READ, which Intel publishes up to Ice Lake.
  kCompletions,  ///< TXN_REQ_OF_CPU.CMPD, seen to count them on a Gold 6438M. It counts MMIO and peer reads too.
};

inline constexpr unsigned kCountersInAUnit = 4;

/// By event code, the counters that can count it, as a bit mask. Other events can use any.
using CounterConstraints = std::map<unsigned, unsigned>;

struct EventCode {
  unsigned code = 0;
  unsigned umask = 0;
};

/// The counters of `uncore_iio_free_running_N`.
struct FreeRunning {
  double bytes_per_count = 32;  ///< Kernels before 6.1.135 and 6.12.25 publish a wrong scale, so theirs is not used.
  int bits = 48;
  bool counts_reads = false;  ///< Only Skylake has a usable `bw_out`.
  bool numbered_like_its_stack = false;
};

struct HostEventCode {
  unsigned code = 0;
  unsigned umask = 0;
  std::string libpfm_name{};  ///< It is used if the installed libpfm4 knows it.
  std::map<std::string, std::uint64_t> more_fields{};
};

/// How a slice of the cache (a CHA) is told which requests of devices to count.
enum class SliceEvents { kUnknown, kFiltered, kExtendedUmask };

/// The events of the host's side of the path. What a generation lacks here is not counted.
struct HostEvents {
  std::vector<HostEventCode> dram_reads{};  ///< CAS_COUNT. Xeon 6 has one event for each half of a channel.
  std::vector<HostEventCode> dram_writes{};
  SliceEvents slice_events = SliceEvents::kUnknown;
  std::optional<HostEventCode> iommu_misses{};
  std::optional<HostEventCode> iommu_walk_reads{};
  /// Intel's tables allow only counter 0, which a lone port's DMA needs. Intel's PCM uses counter 3 too, as we do.
  bool iommu_counter_is_disputed = false;
};

/// What differs between Xeon generations. The defaults describe a model that has `uncore_iio` but no row.
struct Generation {
  std::string_view name{};
  std::optional<unsigned> model{};
  std::string_view first_kernel{};  ///< The first Linux with `uncore_iio` for it.
  int parts = 8;
  /// The root port with this device number is part 0, the next one part 1, and so on.
  std::optional<int> first_port_device{};
  int port_devices = 8;
  BusSource bus_source = BusSource::kNowhere;
  std::optional<int> dmi_unit{};      ///< The only unit whose `dieN` file may truthfully name bus 0000:00.
  std::optional<int> chipset_part{};  ///< The part that counts the chipset's link.
  UnitOfSad unit_of_sad{};
  bool table_is_of_xcc_die = false;  ///< The model number covers a second die, whose units are numbered otherwise.
  /// What the probe tries, until one event answers.
  std::vector<ConfigReadEvent> config_read_events{ConfigReadEvent::kCompletions, ConfigReadEvent::kRequests};
  FreeRunning free_running{};
  /// Intel's tables for Xeon 6. The kernel enforces the first two, and would let the others land where they may not
  /// count.
  CounterConstraints counters_of_event{{0x83, 0b0011}, {0xc0, 0b1100}, {0x84, 0b0011}, {0xc1, 0b1100}, {0xd5, 0b1100}};
  /// What counts a device's read requests on any counter: here COMP_BUF_INSERTS.CMPD.
  EventCode read_requests{0xc2, 0x04};
  std::string_view libpfm_events{};  ///< What the names of this generation's IIO events start with in libpfm4.
  HostEvents host{};
};

const Generation& generation_of(const std::optional<CpuModel>& cpu);

}  // namespace pciemon::iio
