#pragma once

#include "iio/uncore.h"
#include "model/machine.h"

namespace pciemon::topology {

/// A machine, with the counter units through which to count it.
struct Survey : Machine {
  iio::Uncore uncore;
  bool may_switch_counters = true;  ///< False if the configuration forbids all multiplexing.
};

}  // namespace pciemon::topology
