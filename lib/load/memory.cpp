#include "load/memory.h"

#include <fmt/format.h>
#include <sys/mman.h>

#include <cerrno>

#include "host/error.h"
#include "load/cgroups.h"

namespace pciemon::load {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20U;

struct CgroupFiles {
  std::string_view limit;
  std::string_view usage;
  std::string_view reclaimable;
};

constexpr CgroupFiles kCgroupV2{"memory.max", "memory.current", "inactive_file "};
constexpr CgroupFiles kCgroupV1{"memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file "};

}  // namespace

std::optional<MemoryRoom> read_memory_room(const FileTree& sysfs, const FileTree& procfs) {
  std::optional<MemoryRoom> room;
  if (const auto kibibytes = keyed_number(procfs.read("meminfo").value_or(""), "MemAvailable:")) {
    room = {*kibibytes * 1024, "free memory"};
  }
  for (const Cgroup& group : cgroups_of_this_process(procfs, "memory")) {
    const CgroupFiles& files = group.is_version_2 ? kCgroupV2 : kCgroupV1;
    const auto file = [&](std::string_view name) {
      return sysfs.read(fmt::format("{}/{}", group.folder, name)).value_or("");
    };
    const auto limit = keyed_number(file(files.limit), "");
    if (!limit) continue;
    const double used = keyed_number(file(files.usage), "").value_or(0) -
                        keyed_number(file("memory.stat"), files.reclaimable).value_or(0);
    if (!room || *limit - used < room->bytes) room = {std::max(*limit - used, 0.0), "the cgroup's memory limit"};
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
