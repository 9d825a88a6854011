#include "support/rig.h"

namespace pciemon::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

struct HostWithoutCounters {
  const char* name;
  const char* modalias;
  const char* other_pmu;
  const char* cause;
};

class NoCounters : public testing::TestWithParam<HostWithoutCounters> {};

TEST_P(NoCounters, NamesTheCauseOnceAndExportsLinksButNoTraffic) {
  Rig rig(sim::Processor{.units = {}});
  rig.board.sysfs.write("devices/system/cpu/modalias", GetParam().modalias);
  rig.board.sysfs.write(perf::kPmuFolder + "/" + GetParam().other_pmu + "/type", "9");
  rig.add_card("00:01.0", kNic);
  const LogCapture log;
  rig.run(3s);
  rig.survey();
  rig.run(3s);
  EXPECT_THAT(log.lines(), testing::ElementsAre(HasSubstr(GetParam().cause)));
  EXPECT_THAT(rig.scrape(), AllOf(HasSubstr("\npciemon_counters_up 0\n"), Not(HasSubstr("pciemon_dma_")),
                                  HasSubstr("pciemon_port_capacity_bytes_per_second{port=\"0000:00:01.0\"}")));
}

INSTANTIATE_TEST_SUITE_P(
    Hosts, NoCounters,
    testing::Values(HostWithoutCounters{"Hygon", "cpu:type:x86,ven0009fam0018mod0001:feature:,0000", "cpu",
                                        "neither Intel's nor AMD's"},
                    HostWithoutCounters{"GuestOnAmd", "cpu:type:x86,ven0002fam0019mod0011:feature:,009F", "amd_df",
                                        "virtual machine"},
                    HostWithoutCounters{"Guest", "cpu:type:x86,ven0000fam0006mod008F:feature:,009E,009F", "cpu",
                                        "virtual machine"},
                    HostWithoutCounters{"Desktop", "cpu:type:x86,ven0000fam0006mod0097:feature:,0000", "uncore_cbox_0",
                                        "model 0x97"},
                    HostWithoutCounters{"DiamondRapids", "cpu:type:x86,ven0000fam0013mod0001:feature:,0000",
                                        "uncore_itc_0", "family 19"},
                    HostWithoutCounters{"NoDriver", "cpu:type:x86,ven0000fam0006mod006A:feature:,0000", "cpu",
                                        "modprobe intel_uncore"},
                    HostWithoutCounters{"OldKernel", "cpu:type:x86,ven0000fam0006mod00AD:feature:,0000",
                                        "uncore_type_1_0", "upgrade to Linux 6.8"},
                    HostWithoutCounters{"Arm", "cpu:type:aarch64:feature:,0000", "armv8_pmuv3", "x86"}),
    [](const auto& host) { return host.param.name; });

TEST(NoPermission, StaysUpWithoutTrafficAndAsksForNoRestart) {
  Rig rig(with_registers(0x8f, 3));
  rig.add_drives(2);
  rig.counters.drop_privilege();
  rig.run(2s);
  rig.survey();
  EXPECT_FALSE(rig.snapshot().counters_up());
  EXPECT_THAT(to_string(rig.snapshot().problems), HasSubstr("Permission denied"));
  EXPECT_THAT(rig.counted_ports(), testing::IsEmpty());
  EXPECT_FALSE(rig.source->needs_restart());
}

}  // namespace
}  // namespace pciemon::test
