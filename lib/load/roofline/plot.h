#pragma once

#include "load/roofline/roofline.h"

namespace pciemon::load {

/// An SVG plot. Both axes are logarithmic, so rows without bytes or without FLOPs are left out.
std::string draw_roofline(const Roofline& roofline);

}  // namespace pciemon::load
