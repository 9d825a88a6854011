#include "host/file_tree.h"

#include <dirent.h>
#include <fcntl.h>

#include <algorithm>
#include <array>
#include <memory>

#include "host/descriptor.h"
#include "host/error.h"

namespace pciemon {
namespace {

// A sysfs attribute is at most one page, and arrives in one read.
constexpr std::size_t kPageBytes = 4096;

// Without O_NONBLOCK, a FIFO in a copied tree would stop discovery for good.
Descriptor open_attribute(const std::string& path) {
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file) throw_if_out_of_resources(path);
  return file;
}

}  // namespace

std::optional<std::string> DiskTree::read(const std::string& path) const {
  const Descriptor file = open_attribute(root_ + path);
  if (!file) return std::nullopt;
  std::array<char, kPageBytes> buffer{};
  const ssize_t size = ::read(file.get(), buffer.data(), buffer.size());
  if (size < 0) {
    throw_if_out_of_resources(root_ + path);
    return std::nullopt;
  }
  return std::string(trim({buffer.data(), static_cast<std::size_t>(size)}));
}

std::optional<std::uint32_t> DiskTree::read_dword(const std::string& path, unsigned offset) const {
  const Descriptor file = open_attribute(root_ + path);
  std::uint32_t value = 0;
  if (!file || ::pread(file.get(), &value, sizeof value, offset) != sizeof value) return std::nullopt;
  return value;
}

void DiskTree::read_repeatedly(const std::string& path, unsigned times) const {
  const Descriptor file = open_attribute(root_ + path);
  std::uint32_t value = 0;
  while (file && times > 0 && ::pread(file.get(), &value, sizeof value, 0) == sizeof value) --times;
}

std::vector<std::string> DiskTree::list(const std::string& path) const {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(::opendir((root_ + path).c_str()), ::closedir);
  if (!folder) {
    throw_if_out_of_resources(root_ + path);
    return names;
  }
  while (const dirent* entry = ::readdir(folder.get())) {
    if (entry->d_name[0] != '.') names.emplace_back(entry->d_name);
  }
  std::ranges::sort(names);
  return names;
}

std::optional<std::string> DiskTree::link_target(const std::string& path) const {
  std::array<char, kPageBytes> buffer{};
  const ssize_t size = ::readlink((root_ + path).c_str(), buffer.data(), buffer.size());
  if (size < 0) {
    throw_if_out_of_resources(root_ + path);
    return std::nullopt;
  }
  return std::string(buffer.data(), static_cast<std::size_t>(size));
}

}  // namespace pciemon
