// read_and_spin FILE: for a second, has a made-up disk's stat file count reads. Then it spins for a second, and has the
// disk read again.

#include <chrono>
#include <filesystem>
#include <fstream>
#include <thread>

namespace {

using std::chrono::steady_clock;

void read_for_a_second(const std::string& stat_file, long& sectors) {
  for (const auto end = steady_clock::now() + std::chrono::seconds(1); steady_clock::now() < end;) {
    std::ofstream(stat_file + ".new") << "1 0 " << (sectors += 10'000) << " 0 1 0 8 0 0 0 0\n";
    std::filesystem::rename(stat_file + ".new", stat_file);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

}  // namespace

extern "C" [[gnu::noinline]] void spin_between_reads() {
  for (const auto end = steady_clock::now() + std::chrono::seconds(1); steady_clock::now() < end;) {
    for (int i = 0; i < 1'000'000; ++i) asm volatile("");
  }
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  long sectors = 0;
  read_for_a_second(argv[1], sectors);
  spin_between_reads();
  read_for_a_second(argv[1], sectors);
}
