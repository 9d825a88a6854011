#include "serve/mapping_memory.h"

#include "host/error.h"
#include "host/log.h"
#include "host/whole_file.h"
#include "record/mapping_state.h"

namespace pciemon::serve {

void MappingMemory::keep(const std::shared_ptr<const topology::Survey>& machine) {
  if (folder_.empty() || machine == last_seen_.lock() || machine->traffic_findings.stacks.empty()) return;
  last_seen_ = machine;
  try {
    std::string text = record::mapping_state_text(*machine, *procfs_);
    if (text == last_text_) return;
    last_text_ = std::move(text);
    replace_file(record::mapping_state_path(folder_), last_text_,
                 "after a restart the mapping must be measured again; give the daemon's user that folder, or name "
                 "another with --path.state");
  } catch (const Error& error) {
    log::warning(error.what());
  }
}

}  // namespace pciemon::serve
