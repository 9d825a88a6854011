// read_and_spin FILE: reads the file with direct I/O for a second, spins for a second, and reads again.
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdio>

namespace {

using std::chrono::steady_clock;

bool read_for_a_second(int file) {
  alignas(4096) static std::array<char, 1 << 20> block;
  for (const auto end = steady_clock::now() + std::chrono::seconds(1); steady_clock::now() < end;) {
    if (::pread(file, block.data(), block.size(), 0) <= 0) return false;
  }
  return true;
}

}  // namespace

extern "C" [[gnu::noinline]] void spin_between_reads() {
  for (const auto end = steady_clock::now() + std::chrono::seconds(1); steady_clock::now() < end;) {
    for (int i = 0; i < 1'000'000; ++i) asm volatile("");
  }
}

int main(int argc, char** argv) {
  const int file = argc == 2 ? ::open(argv[1], O_RDONLY | O_DIRECT) : -1;
  if (read_for_a_second(file)) {
    spin_between_reads();
    if (read_for_a_second(file)) return 0;
  }
  std::perror("read_and_spin");
  return 1;
}
