#pragma once

#include <memory>

#include "sim/board.h"
#include "sim/counters.h"

namespace pciemon::sim {

/// A simulated server: what stands behind the sysfs and perf seams.
struct Server {
  Server(Processor processor, const Clock& clock) : board(std::move(processor)), counters(board, clock) {
    board.sysfs.on_read = [this](const std::string& path, unsigned times) { counters.count_reads(path, times); };
  }
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  Board board;
  Counters counters;
  std::map<pci::Address, PerDirection<Traffic>> gpu_traffic;  ///< What NVML would count.
  std::string holders;                                        ///< As a hook would list them.
};

/// The two-socket server of --demo.
std::unique_ptr<Server> make_demo_server(const Clock& clock);

/// The two-socket Genoa of --demo=epyc.
std::unique_ptr<Server> make_epyc_demo_server(const Clock& clock);

}  // namespace pciemon::sim
