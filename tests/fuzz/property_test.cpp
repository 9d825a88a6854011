#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <random>

#include "config/yaml_value.h"
#include "fuzz/targets.h"

namespace pciemon::test {
namespace {

// The samples that libFuzzer starts from too. They are sorted, so that a run repeats on any file system.
std::vector<std::string> seeds_of(const std::string& target) {
  std::vector<std::string> seeds;
  for (const auto& file : std::filesystem::directory_iterator(PCIEMON_SOURCE_DIR "/tests/fuzz/seeds/" + target)) {
    seeds.push_back(config::read_small_file(file.path()));
  }
  std::ranges::sort(seeds);
  return seeds;
}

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

TEST(Property, TextParsers) { mutate_into(fuzz::parse_text, seeds_of("parse_text"), 50'000); }

TEST(Property, Configuration) { mutate_into(fuzz::parse_configuration, seeds_of("parse_configuration"), 5'000); }

TEST(Property, Captures) { mutate_into(fuzz::read_capture, seeds_of("read_capture"), 300); }

TEST(Property, GarbledSysfsCostsOnlyItsDevice) { mutate_into(fuzz::garble_sysfs, seeds_of("garble_sysfs"), 300); }

}  // namespace
}  // namespace pciemon::test
