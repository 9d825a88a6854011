#include "host/whole_file.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <array>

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

}  // namespace pciemon
