#pragma once

#include <functional>
#include <optional>
#include <string>

#include "host/whole_file.h"

namespace pciemon {

/// One line on standard error. It never throws, because a closed pipe must not end the user's command.
void tell_user(std::string_view text);

/// Writes a whole file that the user has named, and keeps an earlier one as NAME.1. Only a textfile for node_exporter
/// is replaced in place. A link is followed. A pipe or a device is written as it is, and so is standard output if the
/// path is empty or "-".
void save_file(const std::string& path, std::string_view text, Readers readers = Readers::kByTheUmask);
/// Throws Error if save_file() is bound to fail, so that no long run is wasted.
void require_place_for(const std::string& path);

/// Where a report goes that is written as it grows: a file, or standard output if the path is empty or "-". Nothing is
/// buffered, and a full disk is an Error.
class ReportFile {
 public:
  /// An earlier file is kept as NAME.1.
  explicit ReportFile(const std::string& path, Readers readers = Readers::kByTheUmask);

  void write(std::string_view text) const;
  /// Syncs a file, and returns its name, which another run may have changed. Throws Error if it has been removed.
  [[nodiscard]] std::string finish() const;

 private:
  std::string name_ = "standard output";
  Descriptor file_;
};

/// The report of a run. A failed write ends the report, but must not orphan the user's command.
class RunReportFile {
 public:
  RunReportFile(ReportFile file, bool has_command) : file_(std::move(file)), has_command_(has_command) {}

  /// These throw Error only if there is no command.
  void write(std::string_view text);
  /// Returns the file's name, or nothing if it has failed.
  std::optional<std::string> finish();

 private:
  void attempt(const std::function<void()>& action);

  ReportFile file_;
  bool has_command_;
  bool failed_ = false;
};

}  // namespace pciemon
