#pragma once

#include <string>
#include <vector>

namespace pciemon::load {

/// The instruction sets that both this build and this CPU have, the best first.
std::vector<std::string> instruction_sets();

/// Makes the kernels use this one from now on. Throws Error if it is not among them.
void use_instruction_set(const std::string& name);

}  // namespace pciemon::load
