#pragma once

#include <memory>

#include "topology/port_finder.h"

namespace pciemon::fabric {

/// The first time that it finds counters, it reads the bus registers. `sysfs` must outlive it.
std::unique_ptr<topology::PortFinder> make_port_finder(const FileTree& sysfs);

}  // namespace pciemon::fabric
