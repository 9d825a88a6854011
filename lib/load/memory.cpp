#include "load/memory.h"

#include <fmt/format.h>
#include <sys/mman.h>

#include <cerrno>

#include "host/error.h"

namespace pciemon::load {

Pages::Pages(std::size_t bytes, std::size_t skew) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20U;
  std::size_t size = bytes + skew + 2 * kHugePage;
  void* start = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED)
    throw system_failure(fmt::format("allocate {} bytes", bytes), errno, "choose a smaller --size");
  const std::shared_ptr<void> mapping(start, [size](void* whole) { ::munmap(whole, size); });
  ::madvise(start, size, MADV_HUGEPAGE);  // without huge pages it is only slower
  data_ = {mapping, static_cast<char*>(std::align(kHugePage, bytes + skew, start, size)) + skew};
}

}  // namespace pciemon::load
