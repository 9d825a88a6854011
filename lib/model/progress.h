#pragma once

#include "host/clock.h"

namespace pciemon {

/// An amount, and the time that it stands for.
struct Progress {
  double amount = 0;
  Duration time{};

  Progress operator+(const Progress& other) const { return {amount + other.amount, time + other.time}; }
  Progress& operator+=(const Progress& other) { return *this = *this + other; }
  Progress operator-(const Progress& other) const { return {amount - other.amount, time - other.time}; }
  /// The amount a second. The time must not be zero.
  [[nodiscard]] double rate() const { return amount / to_seconds(time); }
};

}  // namespace pciemon
