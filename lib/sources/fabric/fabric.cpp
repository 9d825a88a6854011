#include "fabric/fabric.h"

#include <fmt/format.h>

#include <bit>

#include "host/cpu.h"

namespace pciemon::fabric {
namespace {

// From AMD's openSIL (SilFabricInfo.h and SilFabricInfoBrh.h), and perf's tables for Zen 4 and Zen 5.
constexpr Generation kGenoa{"EPYC Genoa", 4, 8, 8, false};
constexpr Generation kBergamo{"EPYC Bergamo or Siena", 4, 8, 8, false};
constexpr Generation kTurin{"EPYC Turin", 8, 16, 7, true};

// Ryzens and Threadrippers show the same PMU, and nothing says that their fabric is a server's. The latter are the
// models 0x18 and 0x08.
const Generation* generation_of(const CpuModel& cpu) {
  const unsigned series = cpu.model >> 4U;
  if (cpu.family == 0x19 && series == 0x1 && cpu.model != 0x18) return &kGenoa;
  if (cpu.family == 0x19 && series == 0xa) return &kBergamo;
  if (cpu.family == 0x1a && series <= 0x1 && cpu.model != 0x08) return &kTurin;
  return nullptr;
}

Problem why_not_this_cpu(const CpuModel& cpu) {
  return {Problem::Kind::kProcessor, "",
          fmt::format("pciemon knows the PCIe counters of EPYC 8004, 9004 and 9005, and not those of this AMD CPU "
                      "(family {:#x}, model {:#x})",
                      cpu.family, cpu.model),
          "only the devices' own counts are available"};
}

// An older driver has a narrower field, and would drop the bits that select the socket.
bool has_wide_format(const perf::Pmu& pmu) {
  constexpr int kUmaskBits = 12;
  const auto umask = pmu.format.find("umask");
  return umask != pmu.format.end() && std::popcount(umask->second.bits) >= kUmaskBits;
}

}  // namespace

bool is_the_source_for(const FileTree& sysfs) {
  const auto cpu = read_cpu_model(sysfs);
  return cpu && cpu->is_amd && !cpu->under_hypervisor;
}

Fabric discover_fabric(const FileTree& sysfs) {
  const CpuModel cpu = read_cpu_model(sysfs).value_or(CpuModel{});
  Fabric fabric{cpu.model, generation_of(cpu)};
  const auto pmus = perf::find_pmus(sysfs, "amd_df");
  if (fabric.generation == nullptr) {
    fabric.absence = why_not_this_cpu(cpu);
  } else if (pmus.empty()) {
    fabric.absence = {Problem::Kind::kDriver, "", "the kernel offers no amd_df unit",
                      "run 'modprobe amd_uncore', or use a kernel that has CONFIG_PERF_EVENTS_AMD_UNCORE"};
  } else if (!has_wide_format(pmus.front())) {
    fabric.absence = kernel_too_old({.name = fabric.generation->name, .first_kernel = kFirstKernel});
  } else {
    fabric.pmu = pmus.front();
  }
  // The cpumask can name several CPUs of a socket, and they share its counters.
  for (const int number : fabric.pmu.cpus) {
    if (const auto socket = socket_of_cpu(sysfs, number)) fabric.cpu_of_socket.try_emplace(*socket, number);
  }
  return fabric;
}

const Fabric& fabric_of(const Machine& machine) { return std::any_cast<const Fabric&>(machine.counter_units); }

}  // namespace pciemon::fabric
