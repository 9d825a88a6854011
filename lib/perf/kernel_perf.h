#pragma once

#include "host/file_tree.h"
#include "perf/perf.h"

namespace pciemon::perf {

/// Descriptors kept free beside the events, for HTTP connections, sysfs and the log.
inline constexpr std::size_t kSpareDescriptors = 640;

/// The real perf_event_open.
class KernelPerf final : public Perf {
 public:
  explicit KernelPerf(const FileTree& procfs) : procfs_(procfs) {}

  [[nodiscard]] std::unique_ptr<Group> open(const Pmu& pmu, int cpu, std::span<const Event> events,
                                            Priority priority) override;
  void reserve(std::size_t events) override;

 private:
  const FileTree& procfs_;
};

/// What to do about an errno of perf_event_open, given the value of kernel.perf_event_paranoid.
std::string remedy_for_open(int error_number, std::optional<int> paranoid, bool has_cap_sys_admin = false);

}  // namespace pciemon::perf
