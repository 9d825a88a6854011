#pragma once

#include <string>

#include "host/descriptor.h"

namespace pciemon {

/// One line on standard error. It never throws, because a closed pipe must not end the user's command.
void tell_user(std::string_view text);

/// Renames a plain file that is about to be overwritten to the first free name of PATH.1, PATH.2 and so on, and says
/// so.
void keep_earlier_file(const std::string& path);

/// Where a command's report goes: a file, or standard output if the path is empty or "-". Nothing is buffered, and a
/// full disk is an Error.
class ReportFile {
 public:
  explicit ReportFile(const std::string& path);
  void write(std::string_view text) const;

 private:
  std::string name_ = "standard output";
  Descriptor file_;
};

/// The report of a run. A failed write ends the report, but must not orphan the user's command.
class RunReportFile {
 public:
  RunReportFile(const std::string& path, bool has_command) : file_(path), has_command_(has_command) {}

  /// Throws Error only if there is no command.
  void write(std::string_view text);
  [[nodiscard]] bool failed() const { return failed_; }

 private:
  ReportFile file_;
  bool has_command_;
  bool failed_ = false;
};

}  // namespace pciemon
