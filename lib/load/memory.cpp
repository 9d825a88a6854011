#include "load/memory.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <cerrno>

#include "host/error.h"

namespace pciemon::load {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20U;

// The number after `key` in a file such as /proc/meminfo or memory.stat.
std::optional<double> keyed_number(const std::string& text, std::string_view key) {
  for (const auto line : split(text, '\n')) {
    if (const auto number = line.starts_with(key) ? parse_quantity(line.substr(key.size())) : std::nullopt)
      return number->value;
  }
  return std::nullopt;
}

struct CgroupFiles {
  std::string_view mount;
  std::string_view limit;
  std::string_view usage;
  std::string_view reclaimable;
};

constexpr CgroupFiles kCgroupV2{"fs/cgroup", "memory.max", "memory.current", "inactive_file "};
constexpr CgroupFiles kCgroupV1{"fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes",
                                "total_inactive_file "};

void limit_by_cgroup(const FileTree& sysfs, const CgroupFiles& files, std::string_view group,
                     std::optional<MemoryRoom>& room) {
  while (true) {
    const auto file = [&](std::string_view name) {
      return sysfs.read(fmt::format("{}{}/{}", files.mount, group, name)).value_or("");
    };
    if (const auto limit = keyed_number(file(files.limit), "")) {
      const double used = keyed_number(file(files.usage), "").value_or(0) -
                          keyed_number(file("memory.stat"), files.reclaimable).value_or(0);
      if (!room || *limit - used < room->bytes) room = {std::max(*limit - used, 0.0), "the cgroup's memory limit"};
    }
    if (group.rfind('/') == std::string_view::npos) return;
    group = group.substr(0, group.rfind('/'));
  }
}

}  // namespace

std::optional<MemoryRoom> read_memory_room(const FileTree& sysfs, const FileTree& procfs) {
  std::optional<MemoryRoom> room;
  if (const auto kibibytes = keyed_number(procfs.read("meminfo").value_or(""), "MemAvailable:")) {
    room = {*kibibytes * 1024, "free memory"};
  }
  const std::string groups = procfs.read("self/cgroup").value_or("");
  for (const auto line : split(groups, '\n')) {
    const auto fields = split(line, ':');
    if (fields.size() == 3 && fields[1].empty()) limit_by_cgroup(sysfs, kCgroupV2, fields[2], room);
    if (fields.size() == 3 && fields[1] == "memory") limit_by_cgroup(sysfs, kCgroupV1, fields[2], room);
  }
  return room;
}

void Pages::Unmap::operator()(void* start) const { ::munmap(start, bytes); }

Pages::Pages(std::size_t bytes, std::size_t skew) : mapping_(nullptr, Unmap{bytes + skew + 2 * kHugePage}) {
  std::size_t size = mapping_.get_deleter().bytes;
  void* start = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED)
    throw system_failure(fmt::format("allocate {} bytes", bytes), errno, "choose a smaller --size");
  mapping_.reset(start);
  ::madvise(start, size, MADV_HUGEPAGE);  // without huge pages it is only slower
  data_ = static_cast<char*>(std::align(kHugePage, bytes + skew, start, size)) + skew;
}

}  // namespace pciemon::load
