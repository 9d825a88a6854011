#pragma once

#include "runtime/environment.h"

namespace pciemon::serve {

/// Whether a machine has counters or cards. A state folder is made only then.
inline bool has_state_to_keep(const Machine& machine) {
  return !machine.stacks.empty() || !machine.known_devices.empty();
}

/// Keeps the files in the state folder up to date: the host's devices, and what the traffic has shown of the mapping.
class StateKeeper {
 public:
  explicit StateKeeper(Environment environment) : environment_(std::move(environment)) {}

  /// Writes only when something has changed. A failure is logged, and costs nothing but the memory.
  void keep(const std::shared_ptr<const Machine>& machine);

 private:
  void write_if_changed(const std::string& path, const std::string& text, std::string_view loss);

  Environment environment_;
  std::weak_ptr<const Machine> last_seen_;
  bool has_had_findings_ = false;
  std::map<std::string, std::string> last_texts_;
};

}  // namespace pciemon::serve
