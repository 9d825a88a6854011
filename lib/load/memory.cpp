#include "load/memory.h"

#include <fmt/format.h>
#include <sys/mman.h>

#include <cerrno>

#include "host/error.h"

namespace pciemon::load {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20U;

}  // namespace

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
