#include "runtime/monitor.h"

#include <future>

#include "host/error.h"
#include "runtime/event_loop.h"
#include "support/rig.h"

namespace pciemon::test {
namespace {

class FailingTree final : public FileTree {
 public:
  explicit FailingTree(const FileTree& tree) : tree_(tree) {}

  std::optional<std::string> read(const std::string& path) const override { return checked().read(path); }
  std::optional<std::uint32_t> read_dword(const std::string& path, unsigned offset) const override {
    return checked().read_dword(path, offset);
  }
  std::vector<std::string> list(const std::string& path) const override { return checked().list(path); }
  std::optional<std::string> link_target(const std::string& path) const override { return checked().link_target(path); }

  bool failing = false;

 private:
  const FileTree& checked() const { return failing ? throw system_failure("read sysfs", EMFILE) : tree_; }

  const FileTree& tree_;
};

TEST(Monitor, KeepsCountingWhileSysfsCannotBeRead) {
  const std::shared_ptr server = sim::make_demo_server(real_clock());
  Environment environment = simulated_environment(server);
  const auto sysfs = std::make_shared<FailingTree>(server->board.sysfs);
  environment.sysfs = sysfs;
  const auto counters = std::make_shared<FaultyCounters>(*server);
  environment.perf = counters;
  Monitor monitor(environment, {});
  const std::size_t events = counters->open_events();
  const LogCapture log;
  sysfs->failing = true;
  server->board.unplug(address("41:00.0"));
  monitor.watch();
  monitor.reconfigure({});
  EXPECT_EQ(monitor.sampling().flush()->channels.size(), 12U);
  EXPECT_EQ(counters->open_events(), events);
  EXPECT_FALSE(monitor.sampling().needs_restart());
  EXPECT_THAT(log.lines(), testing::ElementsAre(testing::HasSubstr("Too many open files")));
  sysfs->failing = false;
  monitor.watch();
  EXPECT_THAT(monitor.sampling().flush()->channels,
              testing::Each(testing::ResultOf([](const ChannelTraffic& traffic) { return traffic.port->name; },
                                              testing::Ne("eth0"))));
}

TEST(Monitor, IsNotHealthyWhileTheMainLoopHangs) {
  Monitor monitor(simulated_environment(sim::make_demo_server(real_clock())), {});
  monitor.start();
  EXPECT_EQ(monitor.stalled_part(), std::nullopt);
  std::this_thread::sleep_for(7100ms);
  EXPECT_EQ(monitor.stalled_part(), "main loop");
  monitor.watch();
  EXPECT_EQ(monitor.stalled_part(), std::nullopt);
}

class HangingCard : public testing::TestWithParam<const char*> {};

// If a read held up the main loop, this test would never end.
TEST_P(HangingCard, HoldsUpNoSurveyAndHasItsSpeedOnceItAnswers) {
  const std::shared_ptr server = sim::make_demo_server(real_clock());
  const std::string path = GetParam();
  std::promise<void> recovery;
  std::atomic<bool> was_asked = false;
  server->board.sysfs.write(path, "");
  server->board.sysfs.live_files[path] = [&was_asked, path, recovered = recovery.get_future().share()] {
    was_asked = true;
    recovered.wait();
    return path.ends_with("speed") ? "8000" : "1: DOWN";
  };
  Monitor monitor(simulated_environment(server), {});
  EXPECT_FALSE(was_asked) << "a thread that hung before the privilege is dropped would keep it";
  monitor.start();
  monitor.reconfigure({});
  monitor.watch();
  ASSERT_TRUE(was_asked);
  EXPECT_EQ(monitor.stalled_part(), std::nullopt);

  recovery.set_value();
  const double expected = path.ends_with("speed") ? 1e9 : 0;
  while (std::ranges::count(monitor.last_survey()->ports, expected, &Port::wire_bytes_per_second) == 0)
    monitor.reconfigure({});
}

INSTANTIATE_TEST_SUITE_P(Files, HangingCard,
                         testing::Values("bus/pci/devices/0000:41:00.0/net/eth0/speed",
                                         "bus/pci/devices/0000:21:00.0/infiniband/mlx5_0/ports/1/state"));

TEST(EventLoop, PassesAHandlersErrorOn) {
  EventLoop loop({});
  loop.every(1ms, [] { throw Error("from a timer"); });
  EXPECT_EQ(error_of([&] { loop.run(); }), "from a timer");
}

}  // namespace
}  // namespace pciemon::test
