#include <fmt/format.h>

#include "load/circumstances.h"
#include "load/cpu/gemm.h"
#include "load/roofline/model.h"
#include "support/rig.h"

namespace pciemon::test {
namespace {

using load::Row;
using testing::HasSubstr;

TEST(Roofline, ACeilingThatARowExceedsIsMeasuredAgainAndThenReplaced) {
  std::vector<Row> rows{{"triad", 10e9}, {"triad/flops:4", 27.6e9}};
  int repeats = 0;
  const auto measuring = [&](double rate) {
    return [&repeats, rate] {
      ++repeats;
      return Row{"triad", rate};
    };
  };
  const auto still_disturbed = load::settle_ceiling(rows, 0, &Row::bytes_per_second, measuring(12e9));
  EXPECT_EQ(still_disturbed.rate, 27.6e9);
  EXPECT_EQ(still_disturbed.taken_from, "triad/flops:4");
  const auto quiet = load::settle_ceiling(rows, 0, &Row::bytes_per_second, measuring(27e9));
  EXPECT_EQ(quiet.rate, 27e9);
  EXPECT_EQ(quiet.taken_from, "");
  EXPECT_EQ(rows.front().bytes_per_second, 27e9);
  EXPECT_EQ(repeats, 3);
}

TEST(Disturbance, IsWhatOthersTookOfTheRunsCpus) {
  EXPECT_EQ(load::taken_by_others({}, {.all = 10, .busy = 10, .own = 6}),
            "Other work took 40 % of these CPUs' time, so this host can do more.");
  EXPECT_EQ(load::taken_by_others({}, {.all = 10, .busy = 10, .own = 9.5}), std::nullopt);
  EXPECT_EQ(load::taken_by_others({}, {.all = 0.04, .busy = 0.04, .own = 0.02}), std::nullopt);
}

TEST(Roofline, PublishedMachineBalances) {
  EXPECT_NEAR((load::Ceilings{77'010e6, 345.6e9}.balance()), 36, 0.15);
  EXPECT_NEAR((load::Ceilings{142'410e6, 1027.7e9}.balance()), 57.7, 0.05);
  EXPECT_DOUBLE_EQ(load::theoretical_peak(16, 8, 2.7e9), 345.6e9);
}

TEST(Roofline, WhatLimitsScalingFiveMillionFloats) {
  const load::Ceilings gpu{200e9, 4e12};
  const load::JobTimes plain = load::time_job({{5e6 * 8, 5e6}}, gpu);
  EXPECT_DOUBLE_EQ(plain.memory_seconds, 200e-6);
  EXPECT_DOUBLE_EQ(plain.compute_seconds, 1.25e-6);
  EXPECT_EQ(plain.limit(), "memory");
  EXPECT_EQ(load::time_job({{5e6 * 8, 5e6 * 2000}}, gpu).limit(), "compute");
  EXPECT_EQ(load::time_job({{5e6 * 8, 5e6 * 2000}, 40e6, 12e9}, gpu).limit(), "transfer");
}

TEST(Roofline, AFloatMatrixProductOfOrder1000Does167FlopsAByte) {
  const load::Work work = load::gemm_work(1000, 4);
  EXPECT_NEAR(work.flops / work.bytes, 167, 0.5);
}

TEST(Offload, AJobRepaysItsTransferOnlyIfItIsIntenseAndLargeEnough) {
  const load::Ceilings host{100e9, 1e12};
  const load::Offload gpu{{2000e9, 50e12}, 25e9, 10e-6};
  EXPECT_EQ(break_even_bytes(host, gpu, 10), std::nullopt);
  // The host computes on 33,333 bytes for 33.33 us. The GPU takes as long: 0.67 us to compute, 1.33 us each way on the
  // link, and 10 us each to start the upload, the kernel and the download.
  EXPECT_NEAR(break_even_bytes(host, gpu, 1000).value(), 33'333, 1);
}

// Two sockets of two cores of two threads, numbered as Linux numbers a Xeon's.
MemoryTree small_xeon() {
  MemoryTree sysfs;
  sysfs.write("devices/system/cpu/modalias", "cpu:type:x86,ven0000fam0006mod008F:feature:,0000");
  for (int cpu = 0; cpu < 8; ++cpu) {
    const auto set = [&](std::string_view file, const std::string& text) {
      sysfs.write(fmt::format("devices/system/cpu/cpu{}/{}", cpu, file), text);
    };
    set("topology/thread_siblings_list", fmt::format("{},{}", cpu % 4, cpu % 4 + 4));
    set("cache/index0/size", "48K");
    set("cache/index3/size", "30720K");
    set("cache/index3/shared_cpu_list", cpu % 4 < 2 ? "0-1,4-5" : "2-3,6-7");
    set("cpufreq/base_frequency", "2000000");
  }
  return sysfs;
}

TEST(Cpus, ThreadsSpreadOverCachesThenCoresAndStayInTheAllowedSet) {
  const MemoryTree sysfs = small_xeon();
  const auto cpus = load::describe_cpus(sysfs, {0, 1, 2, 3, 4, 6});
  std::vector<int> order(cpus.size());
  std::ranges::transform(cpus, order.begin(), &load::Cpu::number);
  EXPECT_THAT(order, testing::ElementsAre(0, 2, 1, 3, 4, 6));
  EXPECT_EQ(load::last_cache_bytes(cpus), 62'914'560U);
  EXPECT_EQ(load::last_cache_bytes(load::describe_cpus(sysfs, {0, 5})), 31'457'280U);
  // A Sapphire Rapids core peaks at 64 GFLOP/s at 2 GHz, and these six CPUs are on four cores.
  EXPECT_EQ(load::read_theoretical_peak(sysfs, cpus), 256e9);
  EXPECT_EQ(load::read_theoretical_peak(MemoryTree(), cpus), std::nullopt);
}

TEST(Memory, TheTightestOfFreeMemoryAndEveryCgroupAboveIsTheLimit) {
  MemoryTree sysfs;
  MemoryTree procfs;
  const load::Run run{sysfs, procfs, {}, 1s};
  procfs.write("meminfo", "MemTotal: 9000000 kB\nMemAvailable:    4000000 kB\n");
  procfs.write("self/cgroup", "0::/pod/container\n");
  sysfs.write("fs/cgroup/pod/container/memory.max", "max");
  EXPECT_THAT(error_of([&] { run.require_memory(5e9); }), HasSubstr("cannot allocate 5000 MB: free memory leaves"));
  sysfs.write("fs/cgroup/pod/memory.max", "1000000000");
  sysfs.write("fs/cgroup/pod/memory.current", "700000000");
  sysfs.write("fs/cgroup/pod/memory.stat", "anon 1\ninactive_file 200000000\n");
  EXPECT_EQ(load::read_memory_room(sysfs, procfs).value().bytes, 500e6);
  EXPECT_THAT(error_of([&] { run.require_memory(600e6); }), HasSubstr("the cgroup's memory limit"));
  EXPECT_EQ(error_of([&] { run.require_memory(400e6); }), "no error");
}

TEST(Circumstances, AQuotaOrAReadLimitOfAnyCgroupAboveIsFound) {
  MemoryTree sysfs;
  MemoryTree procfs;
  procfs.write("self/cgroup", "0::/pod/container\n");
  sysfs.write("fs/cgroup/pod/cpu.stat", "nr_periods 9\nnr_throttled 4\nthrottled_usec 7\n");
  sysfs.write("fs/cgroup/pod/io.max", "8:0 rbps=max wbps=1000 riops=max wiops=max");
  EXPECT_EQ(load::read_throttled_periods(sysfs, procfs), 4);
  EXPECT_FALSE(load::has_read_limit(sysfs, procfs));
  sysfs.write("fs/cgroup/pod/io.max", "8:0 rbps=1000 wbps=max riops=max wiops=max");
  EXPECT_TRUE(load::has_read_limit(sysfs, procfs));
}

}  // namespace
}  // namespace pciemon::test
