#pragma once

#include "iio/uncore.h"
#include "model/machine.h"

namespace pciemon::topology {

/// A machine, with the counter units through which to count it.
struct Survey : Machine {
  iio::Uncore uncore;
};

}  // namespace pciemon::topology
