// Stands for the kernels in a build with PCIEMON_LOAD=OFF.
#include "host/error.h"
#include "load/kernels.h"
#include "load/movers.h"

namespace pciemon::load {
namespace {

[[noreturn]] void refuse() {
  throw unavailable("this pciemon was built without the load generator (PCIEMON_LOAD=OFF)");
}

}  // namespace

Report run_kernel(const KernelOptions& /*options*/, const CommonOptions& /*common*/, const Progress& /*progress*/) {
  refuse();
}

Mover disk_reader(const std::string& /*path*/) { refuse(); }
Mover scratch_writer(const std::string& /*folder*/) { refuse(); }
Mover gpu_uploader(const std::string& /*device*/) { refuse(); }
Mover gpu_downloader(const std::string& /*device*/) { refuse(); }
Mover rdma_looper(const std::string& /*device*/) { refuse(); }
Mover memory_copier(int /*node_of_cpus*/, int /*node_of_memory*/) { refuse(); }

}  // namespace pciemon::load
