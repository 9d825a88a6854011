#include "load/cpu/instruction_set.h"

#include <fmt/core.h>
#include <hwy/targets.h>

#include "host/error.h"
#include "host/text.h"

namespace pciemon::load {
namespace {

// Highway calls AVX-512 "AVX3", a name that nobody else uses.
std::string name_of(std::int64_t target) { return target == HWY_AVX3 ? "avx512" : to_lower(hwy::TargetName(target)); }

// Asked once, since Highway reports only the chosen set afterwards.
const std::vector<std::int64_t>& targets() {
  static const std::vector<std::int64_t> found = hwy::SupportedAndGeneratedTargets();
  return found;
}

}  // namespace

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const std::int64_t target : targets()) names.push_back(name_of(target));
  return names;
}

void use_instruction_set(const std::string& name) {
  for (const std::int64_t target : targets()) {
    if (name_of(target) == name) return hwy::SetSupportedTargetsForTest(target);
  }
  throw Error(
      fmt::format("cannot use the instruction set '{}': this CPU has {}", name, join(instruction_sets(), ", ")));
}

}  // namespace pciemon::load
