#include "config/config.h"

#include "support/rig.h"

namespace pciemon::test {
namespace {

using config::parse_config;

TEST(Config, TheExampleStatesTheDefaults) {
  EXPECT_EQ(config::load_config(PCIEMON_SOURCE_DIR "/config/pciemon.yaml"), config::Config{});
}

TEST(Config, ReadsEverySection) {
  const config::Config read = parse_config(R"(
web: {listen_address: ["127.0.0.1:1", "[::1]:2"]}
log: {level: debug, format: json}
counting:
  interval: 1.5s
  turn: 5ms
  peer_to_peer: yes
  events:
    misses: {pmu: uncore_iio, fields: {event: 0x40, umask: 32}}
stacks:
  0000:15: {socket: 1, stack: 2}
ports:
  15:01.0: {name: gpus, socket: 0, die: 1, stack: 3, part: 4}
)",
                                           "f");
  EXPECT_EQ(read.listen_addresses, (std::vector<http::ListenAddress>{{"127.0.0.1", 1}, {"::1", 2}}));
  EXPECT_EQ(read.log_format, "json");
  EXPECT_EQ(read.sampling.interval, 1500ms);
  EXPECT_EQ(read.sampling.turn, 5ms);
  EXPECT_TRUE(read.sampling.peer_to_peer);
  EXPECT_EQ(read.sampling.events.at(0).fields, (perf::Fields{{"event", 0x40}, {"umask", 0x20}}));
  EXPECT_EQ(read.topology.stacks.at({0, 0x15}), stack(1, 2));
  const auto& port = read.topology.ports.at(address("15:01.0"));
  EXPECT_EQ(port.name, "gpus");
  EXPECT_EQ(port.stack, (iio::StackId{{0, 1}, 3}));
  EXPECT_EQ(port.part, 4);
}

TEST(Config, RefusesWithFileLineAndAcceptedForm) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"log:\n  levle: info", "f:2: log: unknown key 'levle'; accepted here: format, level"},
      {"log:\n  level: loud", "f:2: log.level: expected one of debug, info, warn, error, found 'loud'"},
      {"counting:\n\n  interval: 5", "f:3: counting.interval: expected a time from 100ms to 1m, with a unit"},
      {"counting: {interval: -1s}", "found '-1s'"},
      {"counting: {interval: 1e300s}", "found '1e300s'"},
      {"counting:\n  sharing:", "f:2: counting.sharing: expected true or false, found nothing"},
      {"counting: {sharing: false, peer_to_peer: true}", "need 'sharing: true'"},
      {"counting: {events: {x: {pmu: uncore_cha}}}", "either 'libpfm', or both 'pmu' and 'fields'"},
      {"counting: {events: {x: {pmu: cpu, fields: {event: 1}}}}", "expected an uncore PMU"},
      {"counting: [1]", "f:1: counting: expected lines of the form 'key: value', found a list"},
      {"web: {listen_address: 10100}", "expected an address such as \":10100\""},
      {"web: {listen_address: ':70000'}", "found ':70000'"},
      {"ports:\n  eth0: {}", "f:2: ports: expected a root port's address"},
      {"ports:\n  15:01.0: {part: 8}", "expected a whole number from 0 to 7"},
      {"ports:\n  15:01.0: {stack: 2}", "'socket' and 'stack' must be given together"},
      {"ports:\n  1A:01.0: {}\n  0000:1a:01.0: {}", "f:3: ports: port 0000:1a:01.0 is given twice"},
      {"ports:\n  15:01.0: {name: \"a\\e[2J\"}", "without control characters"},
      {"stacks:\n  15: {socket: 0, stack: 1}\n  16: {socket: 0, stack: 1}",
       "f:3: stacks.16: bus 0000:15 has that stack"},
      {"log: {}\nlog: {}", "f:2: 'log' is given twice"},
      {"log: {}\n---\nweb: {}", "f:3: a second YAML document"},
      {"log: {", "f:2: end of map flow not found"},
  };
  for (const auto& entry : cases)
    EXPECT_THAT(error_of([&] { parse_config(entry.first, "f"); }), testing::HasSubstr(entry.second));
}

TEST(Config, NamesAFileThatCannotBeRead) {
  EXPECT_EQ(error_of([] { config::load_config("/no/such.yaml"); }),
            "cannot open /no/such.yaml: No such file or directory");
  EXPECT_EQ(error_of([] { config::load_config("/"); }), "cannot read /: Is a directory");
}

}  // namespace
}  // namespace pciemon::test
