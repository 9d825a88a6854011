#include "iio/uncore.h"

#include <fmt/format.h>

#include <algorithm>

namespace pciemon::iio {
namespace {

Problem explain_absence(const FileTree& sysfs, const Uncore& uncore) {
  using Kind = Problem::Kind;
  const auto& cpu = uncore.cpu;
  const Generation& generation = *uncore.generation;
  if (!cpu) {
    return {Kind::kProcessor, "", "sysfs does not describe an x86 CPU",
            "the counters need an Intel Xeon or an AMD EPYC, and sysfs mounted at /sys"};
  }
  if (!cpu->is_intel && !cpu->is_amd)
    return {Kind::kProcessor, "", "the CPU is neither Intel's nor AMD's",
            "only Xeon and EPYC processors have counters"};
  if (cpu->under_hypervisor) {
    return {Kind::kHypervisor, "", "this is a virtual machine, and hypervisors do not pass uncore counters through",
            "only the machine's host could count that; links, faults and the devices' own counts work here"};
  }
  if (!generation.model) {
    return {Kind::kProcessor, "",
            fmt::format("the kernel offers no uncore_iio unit for this CPU (family {}, model {:#x})", cpu->family,
                        cpu->model),
            "IIO counters need a Xeon Scalable processor, and a kernel that knows it"};
  }
  const auto is_uncore = [](const std::string& name) { return name.starts_with("uncore_"); };
  if (std::ranges::any_of(sysfs.list(perf::kPmuFolder), is_uncore)) return kernel_too_old(uncore.processor());
  return {Kind::kDriver, "", "the uncore driver is not loaded",
          fmt::format("run 'modprobe intel_uncore' ({} needs Linux {} or later)", generation.name,
                      generation.first_kernel)};
}

// A cpumask is in the order of CPU numbers, which says nothing about dies: ask each CPU where it is.
void locate_cpus(const FileTree& sysfs, const Uncore& earlier, Uncore& uncore) {
  std::map<int, std::set<int>> die_ids_of_socket;
  for (const auto& pmu : uncore.iio) {
    for (const int cpu : pmu.cpus) {
      if (uncore.die_of_cpu.contains(cpu)) continue;
      // A CPU that goes offline loses both files. In this order, a socket that was read vouches for the die.
      const int die_id = die_id_of_cpu(sysfs, cpu);
      const auto socket = socket_of_cpu(sysfs, cpu);
      if (!socket) {
        if (const auto known = earlier.die_of_cpu.find(cpu); known != earlier.die_of_cpu.end())
          uncore.die_of_cpu.insert(*known);
        continue;
      }
      uncore.die_of_cpu[cpu] = {*socket, die_id};
      auto& die_ids = die_ids_of_socket[*socket];
      die_ids.insert(die_id);
      uncore.dies_per_socket = std::max(uncore.dies_per_socket, static_cast<int>(die_ids.size()));
    }
  }
  for (auto& entry : uncore.die_of_cpu) entry.second.index %= uncore.dies_per_socket;
}

std::map<StackId, int> stacks_in_cpumasks(const Uncore& uncore) {
  std::map<StackId, int> found;
  for (const auto& pmu : uncore.iio) {
    for (const int cpu : pmu.cpus) {
      if (const auto die = uncore.die_of_cpu.find(cpu); die != uncore.die_of_cpu.end())
        found[{die->second, pmu.number}] = cpu;
    }
  }
  return found;
}

}  // namespace

ProcessorInfo Uncore::processor() const {
  constexpr unsigned kSkylakeModel = 0x55;
  return {generation->model ? generation->name : ProcessorInfo::kUnknownName,
          generation->model.has_value(),
          cpu ? std::optional(cpu->model) : std::nullopt,
          generation->first_kernel,
          iio.size(),
          dies_per_socket,
          generation->parts,
          generation->free_running.numbered_like_its_stack,
          cpu && cpu->under_hypervisor,
          generation->model != kSkylakeModel};
}

const Uncore& uncore_of(const Machine& machine) { return std::any_cast<const Uncore&>(machine.counter_units); }

// While the kernel moves a unit's events to another CPU, that unit's cpumask lacks the die (uncore_change_type_ctx() in
// arch/x86/events/intel/uncore.c). So a stack stays for as long as any unit names its die.
std::map<StackId, int> Uncore::stacks() const {
  auto found = stacks_in_cpumasks(*this);
  for (const StackId& stack : stacks_seen) {
    if (find_unit(iio, stack.unit) == nullptr) continue;
    for (const auto& [number, die] : die_of_cpu) {
      if (die == stack.die) found.try_emplace(stack, number);
    }
  }
  return found;
}

Uncore discover_uncore(const FileTree& sysfs, const Uncore& earlier) {
  Uncore uncore;
  uncore.cpu = read_cpu_model(sysfs);
  uncore.generation = &generation_of(uncore.cpu);
  uncore.iio = perf::find_pmus(sysfs, "uncore_iio");
  uncore.free_running = perf::find_pmus(sysfs, "uncore_iio_free_running");
  uncore.upi = perf::find_pmus(sysfs, "uncore_upi");
  uncore.dies_per_socket = earlier.dies_per_socket;
  locate_cpus(sysfs, earlier, uncore);
  uncore.stacks_seen = earlier.stacks_seen;
  for (const auto& entry : stacks_in_cpumasks(uncore)) uncore.stacks_seen.insert(entry.first);
  if (uncore.iio.empty()) uncore.absence = explain_absence(sysfs, uncore);
  return uncore;
}

const perf::Pmu* find_unit(const std::vector<perf::Pmu>& pmus, int number) {
  const auto pmu = std::ranges::find(pmus, number, &perf::Pmu::number);
  return pmu == pmus.end() ? nullptr : &*pmu;
}

}  // namespace pciemon::iio
