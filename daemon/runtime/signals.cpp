#include "runtime/signals.h"

#include <pthread.h>

#include <algorithm>

namespace pciemon {

Signals::Signals(std::initializer_list<int> numbers) {
  sigemptyset(&held_);
  for (const int number : numbers) sigaddset(&held_, number);
  ::pthread_sigmask(SIG_BLOCK, &held_, nullptr);
}

std::optional<int> Signals::wait(Duration timeout) const {
  timeout = std::max(timeout, Duration::zero());
  const auto seconds = std::chrono::floor<std::chrono::seconds>(timeout);
  const timespec limit{seconds.count(), (timeout - seconds).count()};
  const int number = ::sigtimedwait(&held_, nullptr, &limit);
  return number > 0 ? std::optional(number) : std::nullopt;
}

}  // namespace pciemon
