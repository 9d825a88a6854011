#include "host/whole_file.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <sys/stat.h>

#include <array>
#include <cstdio>
#include <cstdlib>

#include "host/error.h"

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

void replace_file(const std::string& path, std::string_view text, const std::string& remedy) {
  constexpr mode_t kReadableByAll = 0644;
  std::string temporary = path + ".XXXXXX";  // with another ending, so that no reader takes it for the file
  const Descriptor file(::mkostemp(temporary.data(), O_CLOEXEC));
  if (file && write_all(file.get(), text) && ::fchmod(file.get(), kReadableByAll) == 0 &&
      std::rename(temporary.c_str(), path.c_str()) == 0) {
    return;
  }
  const int failure = errno;
  if (file) ::unlink(temporary.c_str());
  throw system_failure("write " + path, failure, remedy);
}

}  // namespace pciemon
