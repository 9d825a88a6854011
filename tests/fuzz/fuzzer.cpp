#include <cstdint>

#include "fuzz/targets.h"

// The build makes one program for each target, and names it in PCIEMON_FUZZ_TARGET.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  pciemon::fuzz::PCIEMON_FUZZ_TARGET({reinterpret_cast<const char*>(data), size});
  return 0;
}
