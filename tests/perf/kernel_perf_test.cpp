#include "perf/kernel_perf.h"

#include <sys/resource.h>

#include "support/rig.h"

namespace pciemon::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

TEST(KernelPerf, NamesTheSysctlWhenCapPerfmonIsNotEnough) {
  EXPECT_THAT(perf::remedy_for_open(EACCES, 3),
              AllOf(HasSubstr("perf_event_paranoid is 3"), HasSubstr("refuse CAP_PERFMON")));
  EXPECT_THAT(perf::remedy_for_open(EACCES, 2), AllOf(HasSubstr("or CAP_PERFMON"), Not(HasSubstr("refuse"))));
}

TEST(KernelPerf, NamesSelinuxWhenAHeldCapabilityIsRefused) {
  EXPECT_THAT(perf::remedy_for_open(EACCES, 3, true), AllOf(HasSubstr("SELinux"), Not(HasSubstr("as root"))));
}

TEST(KernelPerf, DoesNotCallAShortageOfDescriptorsAPermissionProblem) {
  EXPECT_THAT(perf::remedy_for_open(EMFILE, 3), AllOf(HasSubstr("open files"), Not(HasSubstr("root"))));
}

TEST(KernelPerf, RaisesTheSoftLimitAndLeavesRoomForHttp) {
  rlimit before{};
  ASSERT_EQ(::getrlimit(RLIMIT_NOFILE, &before), 0);
  if (before.rlim_max < 4096) GTEST_SKIP() << "the hard limit on open files is too low to raise the soft one";
  rlimit limit{1024, before.rlim_max};
  ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &limit), 0);
  const MemoryTree procfs;
  perf::KernelPerf(procfs).reserve(1536);
  ::getrlimit(RLIMIT_NOFILE, &limit);
  EXPECT_EQ(limit.rlim_cur, 1536 + perf::kSpareDescriptors);
  ::setrlimit(RLIMIT_NOFILE, &before);
}

TEST(KernelPerf, StatesTheLimitThatItCannotGet) {
  const MemoryTree procfs;
  EXPECT_THAT(error_of([&] { perf::KernelPerf(procfs).reserve(4'000'000'000); }),
              HasSubstr("needs a limit of 4000000640"));
}

}  // namespace
}  // namespace pciemon::test
