#pragma once

#include <memory>

#include "devices/gpu_counts.h"
#include "host/clock.h"
#include "host/file_tree.h"
#include "perf/perf.h"
#include "record/capture.h"
#include "sampling/source.h"
#include "sim/server.h"
#include "topology/holders.h"
#include "topology/surveyor.h"
#include "verify/experiment.h"

namespace pciemon {

/// What stands behind the seams: this machine, a captured one, or a simulated one.
struct Environment {
  std::shared_ptr<const FileTree> sysfs;
  std::shared_ptr<const FileTree> procfs;
  std::shared_ptr<perf::Perf> perf;
  bool simulated = false;
  std::optional<ProbeResult> recorded_probe{};       ///< Of a capture, on which the probe cannot run.
  std::string state_folder{};                        ///< Empty where nothing is remembered.
  std::shared_ptr<const record::Capture> capture{};  ///< It remembers in place of that folder.
  std::shared_ptr<const sim::Server> server{};       ///< If it is simulated.
  topology::HolderFinder holders{};                  ///< Only a real machine has a procfs for it.

  /// The two halves of the source of counters. The finder reads `files`, which stand for this environment's sysfs.
  [[nodiscard]] std::unique_ptr<topology::PortFinder> port_finder(const FileTree& files) const;
  [[nodiscard]] std::unique_ptr<sampling::Source> source(const sampling::Settings& settings) const;
  /// The raw counters of a machine that its surveyor has described. That machine must outlive them.
  [[nodiscard]] std::unique_ptr<verify::Gauges> gauges(const Machine& machine) const;
  [[nodiscard]] std::unique_ptr<devices::GpuCounts> gpu_counts() const;
  /// Reading them starts threads, and never hangs.
  [[nodiscard]] topology::SlowFiles slow_files() const;
  /// This environment must outlive it.
  [[nodiscard]] topology::Surveyor surveyor() const;
};

const Clock& real_clock();

/// Throws Error if `sysfs_root` is no folder.
Environment real_environment(const std::string& sysfs_root, const std::string& procfs_root,
                             const std::string& state_folder);

/// Its counters cannot be opened.
Environment captured_environment(const record::Capture& capture);

Environment simulated_environment(const std::shared_ptr<sim::Server>& server);

}  // namespace pciemon
