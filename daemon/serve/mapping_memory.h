#pragma once

#include "runtime/environment.h"

namespace pciemon::serve {

/// Keeps the file in the state folder up to date with what the traffic has shown about the mapping.
class MappingMemory {
 public:
  explicit MappingMemory(const Environment& environment)
      : folder_(environment.state_folder), procfs_(environment.procfs) {}

  /// Writes only when something has changed. A failure is logged, and costs nothing but the memory.
  void keep(const std::shared_ptr<const topology::Survey>& machine);

 private:
  std::string folder_;
  std::shared_ptr<const FileTree> procfs_;
  std::weak_ptr<const topology::Survey> last_seen_;
  std::string last_text_;
};

}  // namespace pciemon::serve
