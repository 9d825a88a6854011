// Stands for the kernels in a build with PCIEMON_LOAD=OFF.
#include "host/error.h"
#include "load/kernels.h"

namespace pciemon::load {

Report run_kernel(const KernelOptions& /*options*/, const CommonOptions& /*common*/, const Progress& /*progress*/) {
  throw Error("this pciemon was built without the load generator (PCIEMON_LOAD=OFF)");
}

}  // namespace pciemon::load
