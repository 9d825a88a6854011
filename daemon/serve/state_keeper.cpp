#include "serve/state_keeper.h"

#include <fmt/format.h>

#include "host/error.h"
#include "host/log.h"
#include "host/whole_file.h"
#include "record/device_list.h"
#include "record/mapping_state.h"

namespace pciemon::serve {

void StateKeeper::write_if_changed(const std::string& path, const std::string& text, std::string_view loss) {
  if (std::exchange(last_texts_[path], text) == text) return;
  replace_file(
      path, text,
      fmt::format("after a restart {}; give the daemon's user that folder, or name another with --path.state", loss));
}

void StateKeeper::keep(const std::shared_ptr<const Machine>& machine) {
  const std::string& folder = environment_.state_folder;
  if (folder.empty() || machine == last_seen_.lock()) return;
  last_seen_ = machine;
  try {
    if (!machine->known_devices.empty()) {
      const record::DeviceListFile file(folder, *environment_.sysfs);
      write_if_changed(file.path(), file.text_of(machine->known_devices), "a missing device goes unnoticed");
    }
    // A doubt that is dropped must leave the file too.
    has_had_findings_ = has_had_findings_ || machine->traffic_findings != TrafficFindings{};
    if (has_had_findings_) {
      write_if_changed(record::mapping_state_path(folder), record::mapping_state_text(*machine, *environment_.procfs),
                       "the mapping must be measured again");
    }
  } catch (const Error& error) {
    log::warning(error.what());
  }
}

}  // namespace pciemon::serve
