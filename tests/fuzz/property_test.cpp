#include <gtest/gtest.h>

#include <random>

#include "config/yaml_value.h"
#include "fuzz/targets.h"

namespace pciemon::test {
namespace {

// Feeds a target with samples that are cut, repeated and overwritten at random places.
void mutate_into(void (*target)(std::string_view), const std::vector<std::string>& samples, int rounds) {
  std::mt19937 random(20);
  constexpr std::string_view kTelling = "0129afx:.-,%/[]{}&*!#\"'| \t\n\r\xff\xc2";
  for (int round = 0; round < rounds; ++round) {
    std::string input = samples[random() % samples.size()];
    for (auto edits = random() % 5; edits > 0; --edits) {
      const std::size_t at = random() % (input.size() + 1);
      const char byte = random() % 4 == 0 ? static_cast<char>(random()) : kTelling[random() % kTelling.size()];
      const std::string insertion =
          random() % 4 == 0 ? input.substr(random() % (at + 1), 12) : std::string(random() % 2, byte);
      input.replace(at, random() % 3, insertion);
    }
    ASSERT_NO_THROW(target(input)) << testing::PrintToString(input);
  }
}

TEST(Property, TextParsers) {
  mutate_into(fuzz::parse_text,
              {"0000:1b:00.1", "[::1]:10100", "1.5s", "50 MB/s", "0-3,8", "16.0 GT/s PCIe", "config1:8-15,32-55",
               "RxErr 1\nTOTAL_ERR_COR 2", "gzip;q=0.5, *", "10de  Maker\n\t2330  GPU \xe2\x82\xac\n"},
              50'000);
}

TEST(Property, Configuration) {
  mutate_into(
      fuzz::parse_configuration,
      {config::read_small_file(PCIEMON_SOURCE_DIR "/config/pciemon.yaml"),
       "ports: &p\n  15:01.0: {name: a, socket: 0, stack: 1, part: 2, busy: 5%}\nstacks: {15: {socket: 0, stack: 1}}\n",
       "counting: {interval: 1s, events: {a: {pmu: uncore_cha, fields: {event: 0x35}}}}\nweb: {listen_address: "
       "[':1']}"},
      5'000);
}

TEST(Property, Captures) {
  mutate_into(fuzz::read_capture, {config::read_small_file(PCIEMON_SOURCE_DIR "/tests/captures/demo.json")}, 300);
}

TEST(Property, GarbledSysfsCostsOnlyItsDevice) {
  mutate_into(fuzz::garble_sysfs,
              {"a|b|c|d|e|f|g|h|i|j|k|l|m|n", "a0x060400|b0x060400|c-1|d255|e2.5 GT/s|f99999999999999999999",
               "g0x060400|h0x060400|iUnknown|j1|k\xff\xfe|l0x|m2.5 GT/s|n0x060400"},
              300);
}

}  // namespace
}  // namespace pciemon::test
