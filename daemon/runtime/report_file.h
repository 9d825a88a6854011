#pragma once

#include <string>

#include "host/descriptor.h"

namespace pciemon {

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

}  // namespace pciemon
