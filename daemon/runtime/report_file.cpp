#include "runtime/report_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <filesystem>

#include "host/error.h"
#include "host/text.h"

namespace pciemon {
namespace {

namespace fs = std::filesystem;

constexpr mode_t kAsTheUmaskAllows = 0666;

// /dev/stdout may lead to a plain file, which the shell has opened and must keep.
bool is_a_stream(const std::string& path) {
  struct stat status {};
  return path.empty() || path == "-" || path.starts_with("/dev/std") || path.starts_with("/dev/fd/") ||
         (::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode));
}

std::string target_of(const std::string& path) {
  std::error_code unknown;
  if (!fs::is_symlink(path, unknown)) return path;
  return fs::weakly_canonical(fs::path(path).parent_path() / fs::read_symlink(path, unknown), unknown);
}

void tell_of_earlier_file(const std::string& path, const std::string& kept_as) {
  if (!kept_as.empty()) tell_user(fmt::format("the earlier {} is now {}", path, kept_as));
}

// The lock tells an empty file that another run has just made from one that is free to use.
Descriptor open_an_unused_file(const std::string& path, Readers readers) {
  while (true) {
    Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC,
                           readers == Readers::kOwner ? S_IRUSR | S_IWUSR : kAsTheUmaskAllows));
    if (!file && (errno != EACCES || ::access(path.c_str(), F_OK) != 0)) return file;
    const bool is_ours = file && (::flock(file.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK);
    if (is_ours && ::lseek(file.get(), 0, SEEK_END) == 0) return file;
    try {
      tell_of_earlier_file(path, set_aside(path));
    } catch (const Error& error) {
      if (error.error_number() != ENOENT) throw;  // another run has set it aside
    }
  }
}

}  // namespace

void tell_user(std::string_view text) { write_all(STDERR_FILENO, fmt::format("pciemon: {}\n", printable(text))); }

void save_file(const std::string& path, std::string_view text, Readers readers) {
  if (is_a_stream(path)) return ReportFile(path).write(text);
  const bool is_a_textfile = path.ends_with(".prom");
  tell_of_earlier_file(path, replace_file(target_of(path), text, "",
                                          is_a_textfile ? Keeping::kThroughACrash : Keeping::kWithTheEarlierFile,
                                          is_a_textfile ? Readers::kAll : readers));
}

void require_place_for(const std::string& path) {
  if (!is_a_stream(path) && ::access(fs::absolute(target_of(path)).parent_path().c_str(), W_OK) != 0)
    throw system_failure("write " + path, errno);
}

ReportFile::ReportFile(const std::string& path, Readers readers) {
  if (path.empty() || path == "-") return;
  name_ = path;
  file_ = is_a_stream(path) ? Descriptor(::open(path.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC))
                            : open_an_unused_file(target_of(path), readers);
  if (!file_ || (readers == Readers::kOwner && !is_a_stream(path) && !admit(readers, file_)))
    throw system_failure("create " + path, errno);
}

void ReportFile::write(std::string_view text) const {
  if (!write_all(file_ ? file_.get() : STDOUT_FILENO, text)) throw system_failure("write " + name_, errno);
}

std::string ReportFile::finish() const {
  struct stat status {};
  if (!file_ || ::fstat(file_.get(), &status) != 0 || !S_ISREG(status.st_mode)) return name_;
  if (status.st_nlink == 0) throw Error(name_ + " was removed while it was being written");
  if (::fsync(file_.get()) != 0) throw system_failure("write " + name_, errno);
  const fs::path open_file = fmt::format("/proc/self/fd/{}", file_.get());
  std::error_code unknown;
  return fs::equivalent(name_, open_file, unknown) ? name_ : fs::read_symlink(open_file, unknown).string();
}

void RunReportFile::attempt(const std::function<void()>& action) {
  try {
    if (!failed_) action();
  } catch (const Error& error) {
    if (!has_command_) throw;
    failed_ = true;
    tell_user(error.what());
  }
}

void RunReportFile::write(std::string_view text) {
  attempt([&] { file_.write(text); });
}

std::optional<std::string> RunReportFile::finish() {
  std::optional<std::string> name;
  attempt([&] { name = file_.finish(); });
  return name;
}

}  // namespace pciemon
