#pragma once

#include <string>
#include <vector>

namespace pciemon::load {

/// The instruction sets that both this build and this CPU have, the best first.
std::vector<std::string> instruction_sets();

/// The set that was last chosen, or else the best.
std::string instruction_set_in_use();

/// Makes the kernels use this set from now on. No kernel may be running. Throws Error if the set is not available.
void use_instruction_set(const std::string& name);

}  // namespace pciemon::load
