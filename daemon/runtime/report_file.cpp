#include "runtime/report_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>

#include "host/error.h"

namespace pciemon {

void tell_user(std::string_view text) { write_all(STDERR_FILENO, fmt::format("pciemon: {}\n", text)); }

void keep_earlier_file(const std::string& path) {
  struct stat status {};
  if (::lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) return;
  std::string free_name;
  for (int number = 1; free_name.empty() || ::lstat(free_name.c_str(), &status) == 0; ++number)
    free_name = fmt::format("{}.{}", path, number);
  if (std::rename(path.c_str(), free_name.c_str()) != 0) throw system_failure("keep the earlier " + path, errno);
  tell_user(fmt::format("the earlier {} is now {}", path, free_name));
}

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
    tell_user(error.what());
  }
}

}  // namespace pciemon
