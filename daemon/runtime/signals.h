#pragma once

#include <csignal>
#include <initializer_list>
#include <optional>

#include "host/clock.h"

namespace pciemon {

/// Holds signals back, to be taken one at a time. Made before any thread starts, it holds for all threads.
class Signals {
 public:
  Signals(std::initializer_list<int> numbers);

  /// The next signal, or nothing if none came in time.
  [[nodiscard]] std::optional<int> wait(Duration timeout) const;

 private:
  sigset_t held_{};
};

}  // namespace pciemon
