// The packages run on glibc 2.34 with the C++ library of GCC 11, as RHEL 9 has them. These are the three functions that
// a build on Debian 12 would otherwise need from newer ones. A test of the packages finds any fourth.
#include <pthread.h>
#include <sys/random.h>

#include <condition_variable>
#include <cstdio>
#include <cstdlib>

#if defined(__GLIBCXX__) && _GLIBCXX_RELEASE >= 12
// NOLINTBEGIN(cert-dcl58-cpp,bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)

// GCC 12 gave it a new symbol version, only so that a cancelled thread can unwind through it.
void std::condition_variable::wait(std::unique_lock<std::mutex>& lock) {
  ::pthread_cond_wait(native_handle(), lock.mutex()->native_handle());
}

void std::__glibcxx_assert_fail(const char* file, int line, const char* function, const char* condition) noexcept {
  std::fprintf(stderr, "%s:%d: %s: Assertion '%s' failed.\n", file, line, function, condition);
  std::abort();
}

// libxcrypt refers to it for making salts, which pciemon never does.
extern "C" [[gnu::visibility("hidden")]] void pciemon_arc4random_buf(void* buffer,
                                                                     std::size_t size) asm("arc4random_buf");
extern "C" void pciemon_arc4random_buf(void* buffer, std::size_t size) {
  if (::getentropy(buffer, size) != 0) std::abort();
}

// NOLINTEND(cert-dcl58-cpp,bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
#endif
