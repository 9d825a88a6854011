// Stands for the kernels in a build with PCIEMON_LOAD=OFF.
#include "load/kernels.h"
#include "load/unavailable.h"

namespace pciemon::load {

Report run_kernel(const KernelOptions& /*options*/, const CommonOptions& /*common*/, const Progress& /*progress*/) {
  throw Unavailable("this pciemon was built without the load generator (PCIEMON_LOAD=OFF)");
}

}  // namespace pciemon::load
