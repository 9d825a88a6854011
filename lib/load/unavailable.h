#pragma once

#include "host/error.h"

namespace pciemon::load {

/// This host or this build lacks what a load needs. Unlike any other Error, it says nothing against the device.
class Unavailable : public Error {
 public:
  using Error::Error;
};

}  // namespace pciemon::load
