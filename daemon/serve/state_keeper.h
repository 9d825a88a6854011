#pragma once

#include "record/device_list.h"
#include "runtime/environment.h"

namespace pciemon::serve {

/// Whether a machine has counters or cards. A state folder is made only then.
inline bool has_state_to_keep(const Machine& machine) {
  return !machine.stacks.empty() || !machine.known_devices.empty();
}

/// Keeps the files in the state folder up to date: the host's devices, and what the traffic has shown of the mapping.
class StateKeeper {
 public:
  explicit StateKeeper(Environment environment)
      : environment_(std::move(environment)), device_list_(environment_.state_folder, *environment_.sysfs) {}

  /// Writes only when something has changed. A failure is logged once, and the write is tried again at each survey.
  void keep(const std::shared_ptr<const Machine>& machine);

 private:
  void write_if_changed(const std::string& path, std::string_view loss, const std::function<std::string()>& make_text);

  Environment environment_;
  record::DeviceListFile device_list_;
  std::weak_ptr<const Machine> last_seen_;
  bool has_had_findings_ = false;
  std::map<std::string, std::string> last_texts_;
  std::map<std::string, std::string> last_failures_;
};

}  // namespace pciemon::serve
