#include "runtime/report_file.h"

#include <fcntl.h>

#include <cerrno>

#include "host/error.h"

namespace pciemon {

ReportFile::ReportFile(const std::string& path) {
  constexpr mode_t kAsTheUmaskAllows = 0666;
  if (path.empty() || path == "-") return;
  name_ = path;
  file_ = Descriptor(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, kAsTheUmaskAllows));
  if (!file_) throw system_failure("create " + path, errno);
}

void ReportFile::write(std::string_view text) const {
  if (!write_all(file_ ? file_.get() : STDOUT_FILENO, text)) throw system_failure("write " + name_, errno);
}

void RunReportFile::write(std::string_view text) {
  try {
    if (!failed_) file_.write(text);
  } catch (const Error& error) {
    if (!has_command_) throw;
    failed_ = true;
    write_all(STDERR_FILENO, std::string("pciemon: ") + error.what() + "\n");
  }
}

}  // namespace pciemon
