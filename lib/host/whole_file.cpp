#include "host/whole_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "host/error.h"
#include "host/text.h"

namespace pciemon {

std::string read_whole_file(const std::string& path, std::size_t largest) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw system_failure("open " + path, errno);
  return read_to_end(file, path, largest);
}

std::string read_to_end(const Descriptor& file, const std::string& name, std::size_t largest) {
  std::string text;
  std::array<char, 4096> block{};
  while (const ssize_t size = ::read(file.get(), block.data(), block.size())) {
    if (size < 0) throw system_failure("read " + name, errno);
    text.append(block.data(), static_cast<std::size_t>(size));
    if (text.size() > largest) throw Error(fmt::format("{}: larger than the limit of {} bytes", name, largest));
  }
  return text;
}

namespace {

// The empty file keeps other processes from taking the name.
std::string claim_free_name(const std::string& path) {
  for (int number = 1;; ++number) {
    std::string name = fmt::format("{}.{}", path, number);
    if (Descriptor(::open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR))) return name;
    if (errno != EEXIST) throw system_failure("keep the earlier " + path, errno);
  }
}

// Only root may, and the service's sandbox kills a process that tries. A file system that has no owners, or that maps
// root to nobody, refuses it.
bool give_to(const Descriptor& file, uid_t user, gid_t group) {
  return ::geteuid() != 0 || ::fchown(file.get(), user, group) == 0 || errno == EPERM;
}

}  // namespace

std::string set_aside(const std::string& path) {
  std::string name = claim_free_name(path);
  if (std::rename(path.c_str(), name.c_str()) == 0) return name;
  const int failure = errno;
  ::unlink(name.c_str());
  throw system_failure("keep the earlier " + path, failure);
}

bool admit(Readers readers, const Descriptor& file) {
  if (readers == Readers::kAll) return ::fchmod(file.get(), 0644) == 0;
  if (readers == Readers::kByTheUmask) {
    const mode_t mask = ::umask(0077);
    ::umask(mask);
    return ::fchmod(file.get(), 0666 & ~mask) == 0;
  }
  const auto id_in = [](const char* variable) {
    const char* text = std::getenv(variable);
    return parse_integer<uid_t>(text != nullptr ? text : "").value_or(static_cast<uid_t>(-1));  // which changes nothing
  };
  return give_to(file, id_in("SUDO_UID"), id_in("SUDO_GID")) && ::fchmod(file.get(), 0600) == 0;
}

std::string replace_file(const std::string& path, std::string_view text, const std::string& remedy, Keeping keeping,
                         Readers readers) {
  constexpr mode_t kPermissions = 0777;
  struct stat earlier {};
  const bool exists = ::lstat(path.c_str(), &earlier) == 0 && S_ISREG(earlier.st_mode);
  const auto sync = [&](const Descriptor& file) {
    return keeping == Keeping::kUntilTheNextWrite || ::fsync(file.get()) == 0;
  };
  std::string temporary = path + ".XXXXXX";  // with another ending, so that no reader takes it for the file
  const Descriptor file(::mkostemp(temporary.data(), O_CLOEXEC));
  std::string kept_as;
  try {
    // Root keeps the owner too, who might otherwise no longer read the file.
    const auto follow_the_earlier_file = [&] {
      return give_to(file, earlier.st_uid, earlier.st_gid) && ::fchmod(file.get(), earlier.st_mode & kPermissions) == 0;
    };
    if (!file || !write_all(file.get(), text) ||
        !(exists && readers != Readers::kOwner ? follow_the_earlier_file() : admit(readers, file)) || !sync(file))
      throw system_failure("write " + path, errno, remedy);
    if (keeping == Keeping::kWithTheEarlierFile && exists && earlier.st_size > 0) {
      kept_as = claim_free_name(path);
      std::error_code failure;
      std::filesystem::copy_file(path, kept_as, std::filesystem::copy_options::overwrite_existing, failure);
      if (failure || !sync(Descriptor(::open(kept_as.c_str(), O_RDONLY | O_CLOEXEC))))
        throw system_failure("keep the earlier " + path, failure ? failure.value() : errno);
    }
    if (std::rename(temporary.c_str(), path.c_str()) != 0) throw system_failure("write " + path, errno, remedy);
  } catch (const Error&) {
    if (file) ::unlink(temporary.c_str());
    if (!kept_as.empty()) ::unlink(kept_as.c_str());
    throw;
  }
  // A folder that may only be written to cannot be opened, and so cannot be synced.
  const Descriptor folder(::open(std::filesystem::absolute(path).parent_path().c_str(), O_RDONLY | O_CLOEXEC));
  if (folder && !sync(folder) && errno != EINVAL) throw system_failure("sync the folder of " + path, errno, remedy);
  return kept_as;
}

}  // namespace pciemon
