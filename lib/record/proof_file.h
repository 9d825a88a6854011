#pragma once

#include "host/json.h"
#include "model/machine.h"

/// What `verify` has proved, in the state folder. docs/architecture.md gives the format.
namespace pciemon::record {

inline constexpr int kProofFormat = 2;

Json proofs_to_json(const Proofs& proofs);
/// Throws Error for a place that the machine lacks, or an exception of the JSON library.
Proofs proofs_from(const nlohmann::json& json, const Machine& machine);

class ProofFile {
 public:
  ProofFile(const std::string& folder, const FileTree& sysfs, const FileTree& procfs)
      : path_(folder + "/verified.json"), sysfs_(sysfs), procfs_(procfs) {}

  [[nodiscard]] const std::string& path() const { return path_; }

  /// Absent if the file and the hardware are as they were the last time. Empty if it is missing, or of other hardware.
  /// Throws Error, once for each text that cannot be used.
  std::optional<Proofs> read_if_changed(const Machine& machine);

  /// Whether the last text that was read is of this hardware.
  [[nodiscard]] bool is_of_this_hardware() const { return is_of_this_hardware_; }

  [[nodiscard]] std::string text_of(const Machine& machine, const Proofs& proofs) const;

 private:
  std::string path_;
  const FileTree& sysfs_;
  const FileTree& procfs_;
  std::string last_text_;
  std::vector<std::string> last_hardware_;
  bool is_of_this_hardware_ = false;
};

}  // namespace pciemon::record
