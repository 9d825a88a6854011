#include "load/cpu/instruction_set.h"

#include <fmt/format.h>
#include <hwy/targets.h>

#include "host/error.h"
#include "host/text.h"

namespace pciemon::load {
namespace {

// Highway calls AVX-512 "AVX3", a name that nobody else uses.
std::string name_of(std::int64_t target) { return target == HWY_AVX3 ? "avx512" : to_lower(hwy::TargetName(target)); }

// Highway is asked only once, because it leaves disabled targets out of later answers.
const std::vector<std::int64_t>& targets() {
  static const std::vector<std::int64_t> found = hwy::SupportedAndGeneratedTargets();
  return found;
}

std::int64_t& target_in_use() {
  static std::int64_t target = targets().front();
  return target;
}

}  // namespace

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const std::int64_t target : targets()) names.push_back(name_of(target));
  return names;
}

std::string instruction_set_in_use() { return name_of(target_in_use()); }

void use_instruction_set(const std::string& name) {
  for (const std::int64_t target : targets()) {
    if (name_of(target) != name) continue;
    hwy::DisableTargets(~target);
    // Otherwise the first dispatch would choose. It enables every target for a moment, which another thread could see.
    hwy::GetChosenTarget().Update(hwy::SupportedTargets());
    target_in_use() = target;
    return;
  }
  throw Error(fmt::format("cannot use the instruction set '{}': this CPU has {}", printable(name),
                          join(instruction_sets(), ", ")));
}

}  // namespace pciemon::load
