#pragma once

#include <sstream>

#include "record/recording_reader.h"
#include "record/recording_writer.h"
#include "support/rig.h"

namespace pciemon::test {

/// The text of a recording of the rig, taken as `record` takes it from the daemon.
inline std::string record_rig(Rig& rig, int steps) {
  if (!rig.sampler) rig.survey();
  std::string text;
  rig.source->count_details(true);
  record::RecordingWriter writer([&](std::string_view lines) { text += lines; }, {.host = "rig", .command = "job"},
                                 rig.look());
  for (int step = 0; step < steps; ++step) {
    rig.run(100ms);
    writer.add(rig.look());
  }
  writer.finish(3);
  return text;
}

inline run::Timeline read_text(const std::string& text) {
  std::istringstream stream(text);
  return record::read_recording(stream, "run.pciemon");
}

}  // namespace pciemon::test
