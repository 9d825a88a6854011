#include "serve/state_keeper.h"

#include <fmt/format.h>

#include "host/error.h"
#include "host/log.h"
#include "host/whole_file.h"
#include "record/device_list.h"
#include "record/mapping_state.h"

namespace pciemon::serve {

void StateKeeper::write_if_changed(const std::string& path, const std::string& text, std::string_view loss,
                                   const std::function<void()>& look_at_earlier_file) {
  if (last_texts_[path] == text) return;
  try {
    look_at_earlier_file();
    replace_file(
        path, text,
        fmt::format("after a restart {}; give the daemon's user that folder, or name another with --path.state", loss));
    last_texts_[path] = text;
    last_failures_.erase(path);
  } catch (const Error& error) {
    if (std::exchange(last_failures_[path], error.what()) != error.what()) log::warning(error.what());
  }
}

void StateKeeper::keep(const std::shared_ptr<const Machine>& machine) {
  const std::string& folder = environment_.state_folder;
  if (folder.empty() || machine == last_seen_.lock()) return;
  last_seen_ = machine;
  // A list that cannot be understood may name a device that is missing, so only a person may give it up.
  if (!machine->known_devices.empty()) {
    record::DeviceListFile file(folder, *environment_.sysfs);
    write_if_changed(file.path(), file.text_of(machine->known_devices), "a missing device goes unnoticed",
                     [&] { file.read_if_changed(); });
  }
  // A doubt that is dropped must leave the file too.
  has_had_findings_ = has_had_findings_ || machine->traffic_findings != TrafficFindings{};
  if (!has_had_findings_) return;
  const std::string path = record::mapping_state_path(folder);
  write_if_changed(path, record::mapping_state_text(*machine, *environment_.procfs),
                   "the mapping must be measured again", [&] {
                     try {
                       record::load_mapping_state(folder, *machine, *environment_.procfs);
                     } catch (const Error&) {
                       log::warning(fmt::format("{} could not be used, and is now {}", path, set_aside(path)));
                     }
                   });
}

}  // namespace pciemon::serve
