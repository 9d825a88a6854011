#include "config/config.h"

#include <fmt/format.h>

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
  EXPECT_EQ(read.addresses_to_open(), (std::vector<http::ListenAddress>{{"127.0.0.1", 1}, {"::1", 2}}));
  EXPECT_EQ(read.log_format, "json");
  EXPECT_EQ(read.sampling.interval, 1500ms);
  EXPECT_EQ(read.sampling.turn, 5ms);
  EXPECT_TRUE(read.sampling.peer_to_peer);
  EXPECT_EQ(read.sampling.events.at(0).fields, (perf::Fields{{"event", 0x40}, {"umask", 0x20}}));
  EXPECT_EQ(read.topology.stacks.at({0, 0x15}), stack(1, 2));
  const auto& port = read.topology.ports.at(address("15:01.0"));
  EXPECT_EQ(port.name, "gpus");
  EXPECT_EQ(port.stack, (StackId{{0, 1}, 3}));
  EXPECT_EQ(port.part, 4);
}

TEST(Config, RefusesWithFileLineAndAcceptedForm) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"log:\n  levle: info", "f:2: log: unknown key 'levle'; accepted here: format, level"},
      {"log:\n  level: loud", "f:2: log.level: expected one of debug, info, warn, warning, error, found 'loud'"},
      {"counting:\n\n  interval: 5", "f:3: counting.interval: expected a time from 100ms to 1m, with a unit"},
      {"counting: {interval: -1s}", "found '-1s'"},
      {"counting: {interval: 1e300s}", "found '1e300s'"},
      {"counting:\n  sharing:", "f:2: counting.sharing: expected true or false, found nothing"},
      {"counting: {sharing: false, peer_to_peer: true}", "need 'sharing: true'"},
      {"counting: {events: {x: {pmu: uncore_cha}}}", "either 'libpfm', or both 'pmu' and 'fields'"},
      {"counting: {events: {x: {pmu: cpu, fields: {event: 1}}}}", "expected an uncore PMU"},
      {"counting: {events: {x: {libpfm: nonsense}}}", "expected an event that libpfm4 knows"},
      {"web: {textfile: a.txt}", "web.textfile: expected a file's name that ends in .prom"},
      {"load: {kernels: {fft: {size: 7}}}", "f:1: load.kernels.fft.size: expected 2^a 3^b 5^c points"},
      {"load: {kernels: {flops: {rate: 5GB/s}}}", "rate: expected a rate of FLOPs"},
      {"load: {kernels: {stride: {rate: 5GFLOP/s}}}", "rate: expected a rate of bytes"},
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

TEST(Config, AnEventOfAnotherGenerationIsAccepted) {
  const auto read = parse_config("counting: {events: {x: {libpfm: 'skx_unc_imc0::UNC_M_CAS_COUNT:RD'}}}", "f");
  EXPECT_EQ(read.sampling.events.size(), 1U);
}

TEST(Config, ATextfileOpensNoPortUnlessAsked) {
  EXPECT_THAT(parse_config("", "f").addresses_to_open(), testing::ElementsAre(http::ListenAddress{"", 10100}));
  const config::Config textfile = parse_config("web: {textfile: a.prom}", "/etc/pciemon/f");
  EXPECT_EQ(textfile.textfile, "/etc/pciemon/a.prom");
  EXPECT_THAT(textfile.addresses_to_open(), testing::IsEmpty());
  EXPECT_EQ(parse_config("web: {textfile: a.prom, listen_address: ':1'}", "f").addresses_to_open().size(), 1U);
}

TEST(Config, ReadsTheSameHoweverItWasSaved) {
  const config::Config plain =
      parse_config("counting:\n  interval: 1500ms\nports:\n  \"0000:1a:01.0\":\n    name: a\n", "f");
  ASSERT_NE(plain, config::Config{});
  for (const char* text : {
           "\xef\xbb\xbf"
           "counting:\r\n  interval: 1.5s\r\nports:\r\n  1A:01.0:\r\n    name: a",
           "counting:\r  interval: 1.5 S\rports:\r  1a:1.0: {name: a}\r",
           "---\n\t# caf\xe9\ncounting:\t\n  interval:\t1.5s \t\n\t\nports: {\"00000000:1A:01.0\": {name: 'a'}}\n...\n",
       }) {
    EXPECT_EQ(parse_config(text, "f"), plain) << text;
  }
  for (const char* empty : {"", "\n", "\xef\xbb\xbf", "---\n", "# nothing\n", "ports:\n"})
    EXPECT_EQ(parse_config(empty, "f"), config::Config{});
}

TEST(Config, NamesWhatItCannotRead) {
  using namespace std::string_view_literals;
  const std::vector<std::pair<std::string_view, const char*>> cases{
      {"log:\n\tlevel: info", "f:2: indented with a tab"},
      {"log:\n\xc2\xa0\xc2\xa0level: info", "f:2: indented with a tab or a no-break space"},
      {"\xff\xfel\0o\0g\0"sv, "save it as UTF-8"},
      {"counting: {interval: '1,5s'}", "as in 500ms, 1.5s"},
      {"ports: {1a:01.0: {name: caf\xe9}}", "expected UTF-8 text"},
  };
  for (const auto& entry : cases)
    EXPECT_THAT(error_of([&] { parse_config(entry.first, "f"); }), testing::HasSubstr(entry.second));
}

TEST(Config, RefusesHostileYaml) {
  std::string laughs = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n";
  for (int n = 1; n < 30; ++n) laughs += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}, *a{1}]\n", n, n - 1);
  EXPECT_THAT(error_of([&] { parse_config(laughs, "f"); }), testing::HasSubstr("counting aliases"));
  EXPECT_THAT(error_of([] { parse_config(std::string(100'000, '['), "f"); }), testing::HasSubstr("nested more than"));
  EXPECT_THAT(error_of([] { parse_config("ports: &self {1a:01.0: *self}", "f"); }), testing::HasSubstr("unknown key"));
  EXPECT_THAT(error_of([] { parse_config(",", "f"); }), testing::HasSubstr("not a single YAML document"));
  EXPECT_THAT(error_of([] { config::load_config("/dev/zero"); }), testing::HasSubstr("larger than the limit"));
}

TEST(Config, AReloadKeepsWhatNeedsNewEvents) {
  config::Config wanted = parse_config("counting: {peer_to_peer: true, interval: 2s}", "f");
  EXPECT_THAT(config::keep_what_needs_a_restart({}, wanted), testing::ElementsAre("counting.peer_to_peer"));
  EXPECT_EQ(wanted, parse_config("counting: {interval: 2s}", "f"));
}

TEST(Config, NamesAFileThatCannotBeRead) {
  EXPECT_EQ(error_of([] { config::load_config("/no/such.yaml"); }),
            "cannot open /no/such.yaml: No such file or directory");
  EXPECT_EQ(error_of([] { config::load_config("/"); }), "cannot read /: Is a directory");
}

}  // namespace
}  // namespace pciemon::test
