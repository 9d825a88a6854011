#pragma once

#include <vector>

#include "model/progress.h"

/// How a counter answers to a load that is switched on and off.
namespace pciemon::mapping {

/// A stretch of time, in which the load moved some bytes or none.
struct LoadSlice {
  double moved = 0;
  Progress counted;
};

struct Response {
  enum class Kind {
    kSilent,   ///< It does not have the load's bytes.
    kUnclear,  ///< Other traffic hides whether it does.
    kFollows,  ///< It rose with each slice of the load, in proportion.
  };

  Kind kind = Kind::kUnclear;
  double ratio = 0;   ///< The bytes that it counted above the other traffic, for each byte of the load.
  double spread = 0;  ///< How far that ratio may be off.

  [[nodiscard]] bool follows() const { return kind == Kind::kFollows; }
  [[nodiscard]] bool is_silent() const { return kind == Kind::kSilent; }
};

/// The slices without load give the other traffic. If there are none, the load is traffic that nobody can switch off,
/// and a counter follows only if it has just those bytes.
Response response_to(const std::vector<LoadSlice>& slices);

}  // namespace pciemon::mapping
