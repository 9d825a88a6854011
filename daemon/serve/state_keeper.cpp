#include "serve/state_keeper.h"

#include <fmt/format.h>

#include "host/error.h"
#include "host/log.h"
#include "host/whole_file.h"
#include "record/mapping_state.h"

namespace pciemon::serve {

void StateKeeper::write_if_changed(const std::string& path, std::string_view loss,
                                   const std::function<std::string()>& make_text) {
  try {
    const std::string text = make_text();
    if (last_texts_[path] == text) return;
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
  if (machine->why_devices_are_forgotten) {
    last_texts_.erase(device_list_.path());
  } else if (!machine->known_devices.empty()) {
    write_if_changed(device_list_.path(), "a missing device goes unnoticed", [&] {
      device_list_.read_if_changed();  // for the board's name, in case that cannot be read now
      return device_list_.text_of(machine->known_devices);
    });
  }
  // A doubt that is dropped must leave the file too.
  has_had_findings_ = has_had_findings_ || machine->traffic_findings != TrafficFindings{};
  if (!has_had_findings_) return;
  const std::string path = record::mapping_state_path(folder);
  write_if_changed(path, "the mapping must be measured again", [&] {
    try {
      if (!last_texts_.contains(path)) record::load_mapping_state(folder, *machine, *environment_.procfs);
    } catch (const Error&) {
      log::warning(fmt::format("{} could not be used, and is now {}", path, set_aside(path)));
    }
    return record::mapping_state_text(*machine, *environment_.procfs);
  });
}

}  // namespace pciemon::serve
