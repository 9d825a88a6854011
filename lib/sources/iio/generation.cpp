#include "iio/generation.h"

#include <algorithm>
#include <vector>

namespace pciemon::iio {
namespace {

HostEvents skylake_host() {
  constexpr std::uint64_t kPartOfTheIommu = 0x10;
  return {.dram_reads = {{0x04, 0x03, "skx_unc_imc0::UNC_M_CAS_COUNT:RD"}},
          .dram_writes = {{0x04, 0x0c, "skx_unc_imc0::UNC_M_CAS_COUNT:WR"}},
          .slice_events = SliceEvents::kFiltered,
          .iommu_misses = {{0x41, 0x20, "skx_unc_iio0::UNC_IO_VTD_ACCESS:TLB_MISS"}},
          .iommu_walk_reads = {{0x84, 0x04, "", {{"ch_mask", kPartOfTheIommu}, {"fc_mask", 7}}}}};
}

HostEvents ice_lake_host() {
  return {.dram_reads = {{0x04, 0x0f, "icx_unc_imc0::UNC_M_CAS_COUNT:RD"}},
          .dram_writes = {{0x04, 0x30, "icx_unc_imc0::UNC_M_CAS_COUNT:WR"}},
          .slice_events = SliceEvents::kExtendedUmask,
          .iommu_misses = {{0x40, 0x20}},
          .iommu_walk_reads = {{0x41, 0x40}}};
}

HostEvents sapphire_rapids_host() {
  return {.dram_reads = {{0x05, 0xcf}},
          .dram_writes = {{0x05, 0xf0}},
          .slice_events = SliceEvents::kExtendedUmask,
          .iommu_misses = {{0x40, 0x20}},
          .iommu_walk_reads = {{0x41, 0xc0}},
          .iommu_counter_is_disputed = true};
}

// The aliases of kernels before 6.12.122 would see only one half of each channel.
HostEvents xeon6_host() {
  return {.dram_reads = {{0x05, 0xcf}, {0x06, 0xcf}},
          .dram_writes = {{0x05, 0xf0}, {0x06, 0xf0}},
          .slice_events = SliceEvents::kExtendedUmask,
          .iommu_misses = {{0x40, 0x20}},
          .iommu_walk_reads = {{0x41, 0xc0}}};
}

// Sources: the kernel's arch/x86/events/intel/uncore_snbep.c, and Intel PCM's src/pcm-iio-topology.cpp for the SAD
// tables and the part rule.
//
// From Sapphire Rapids on, PCM numbers stacks by the position of their registers, and firmware chooses the N of
// uncore_iio_N. The row for the XCC die has the numbers of a real Platinum 8480+. The later rows assume that the two
// numberings agree, which is why the probe overrules them.
std::vector<Generation> make_generations() {
  const std::vector requests_only{ConfigReadEvent::kRequests};
  const CounterConstraints before_xeon6{{0x83, 0b0011}, {0xc0, 0b1100}, {0xd5, 0b1100}};
  constexpr EventCode kReadTransactions{0x84, 0x04};  // TXN_REQ_OF_CPU.MEM_READ
  constexpr FreeRunning kSameNumbers{.numbered_like_its_stack = true};
  const UnitOfSad xeon6{{0, 0},  {1, 2},   {2, 3},  {3, 4},   {4, 5},  {5, 7},  {8, 1},
                        {12, 6}, {16, 14}, {20, 9}, {26, 12}, {28, 8}, {29, 11}};
  return {
      {.name = "Skylake, Cascade Lake or Cooper Lake",
       .model = 0x55,
       .first_kernel = "4.9",
       .parts = 4,
       .first_port_device = 0,
       .port_devices = 4,
       .bus_source = BusSource::kKernelFiles,
       .dmi_unit = 0,
       .chipset_part = 0,
       .config_read_events = requests_only,
       .free_running = {.bytes_per_count = 4, .bits = 36, .counts_reads = true, .numbered_like_its_stack = true},
       .counters_of_event = before_xeon6,
       .read_requests = kReadTransactions,
       .libpfm_events = "skx_unc_iio0::UNC_IO_",
       .host = skylake_host()},
      {.name = "Ice Lake",
       .model = 0x6a,
       .first_kernel = "5.7",
       .first_port_device = 2,
       .port_devices = 4,
       .bus_source = BusSource::kKernelFiles,
       .dmi_unit = 5,
       .chipset_part = 0,
       .config_read_events = requests_only,
       .free_running = kSameNumbers,
       .counters_of_event = before_xeon6,
       .read_requests = kReadTransactions,
       .libpfm_events = "icx_unc_iio0::UNC_IIO_",
       .host = ice_lake_host()},
      // Linux withdrew this model's `dieN` files in 6.1.4 because they were wrong.
      {.name = "Ice Lake-D",
       .model = 0x6c,
       .first_kernel = "5.7",
       .config_read_events = requests_only,
       .free_running = kSameNumbers,
       .counters_of_event = before_xeon6,
       .read_requests = kReadTransactions},
      {.name = "Snow Ridge",
       .model = 0x86,
       .first_kernel = "5.3",
       .bus_source = BusSource::kKernelFiles,
       .dmi_unit = 1,
       .config_read_events = requests_only,
       .free_running = kSameNumbers,
       .counters_of_event = before_xeon6,
       .read_requests = kReadTransactions},
      {.name = "Sapphire Rapids",
       .model = 0x8f,
       .first_kernel = "5.15",
       .first_port_device = 1,
       .bus_source = BusSource::kRegisters,
       .chipset_part = 7,
       .unit_of_sad = {{0, 1}, {1, 2}, {2, 5}, {3, 7}, {4, 8}, {5, 11}, {8, 0}, {9, 3}, {10, 6}, {11, 9}},
       .table_is_of_xcc_die = true,
       .counters_of_event = before_xeon6,
       .read_requests = kReadTransactions,
       .host = sapphire_rapids_host()},
      {.name = "Emerald Rapids",
       .model = 0xcf,
       .first_kernel = "6.1.9",
       .first_port_device = 1,
       .bus_source = BusSource::kRegisters,
       .chipset_part = 7,
       .unit_of_sad = {{0, 7}, {1, 1}, {2, 2}, {3, 3}, {4, 8}, {5, 6}, {8, 0}, {9, 4}, {10, 5}, {11, 9}},
       .counters_of_event = before_xeon6,
       .read_requests = kReadTransactions,
       .host = sapphire_rapids_host()},
      {.name = "Granite Rapids",
       .model = 0xad,
       .first_kernel = "6.8",
       .first_port_device = 2,
       .bus_source = BusSource::kRegisters,
       .unit_of_sad = xeon6,
       .host = xeon6_host()},
      {.name = "Sierra Forest",
       .model = 0xaf,
       .first_kernel = "6.8",
       .first_port_device = 2,
       .bus_source = BusSource::kRegisters,
       .unit_of_sad = xeon6,
       .host = xeon6_host()},
      {.name = "Granite Rapids-D", .model = 0xae, .first_kernel = "6.8"},
      {.name = "Grand Ridge", .model = 0xb6, .first_kernel = "6.8"},
      {.name = "Clearwater Forest", .model = 0xdd, .first_kernel = "6.12.8"},
  };
}

}  // namespace

const Generation& generation_of(const std::optional<CpuModel>& cpu) {
  static const std::vector<Generation> generations = make_generations();
  static const Generation unknown;
  if (!cpu || !cpu->is_intel || cpu->family != 6) return unknown;
  const auto row = std::ranges::find(generations, cpu->model, &Generation::model);
  return row == generations.end() ? unknown : *row;
}

}  // namespace pciemon::iio
