#pragma once

#include "fabric/complex_counter.h"
#include "sampling/restart_need.h"
#include "sampling/source.h"

namespace pciemon::fabric {

/// Every root complex has counters of its own, which run all the time. So there is nothing to schedule.
class FabricSource final : public sampling::Source {
 public:
  FabricSource(const FileTree& sysfs, perf::Perf& perf, const Clock& clock, const sampling::Settings& settings);
  FabricSource(const FabricSource&) = delete;
  FabricSource& operator=(const FabricSource&) = delete;

  void adopt(const Machine& machine, sampling::ChannelAccounts& accounts) override;
  void retime(const sampling::Settings& /*settings*/) override {}
  void count_details(bool wanted) override;
  bool prepare_for_a_run(TimePoint /*asked_at*/) override { return true; }
  TimePoint advance(TimePoint /*now*/) override { return TimePoint::max(); }
  void collect() override;
  void sample(TimePoint now, sampling::SampleKind kind) override;
  void report(TimePoint now, bool close_interval, Snapshot& snapshot) override;
  [[nodiscard]] bool needs_restart() const override { return restart_.would_a_restart_help(); }
  [[nodiscard]] std::string describe_plan() const override;

 private:
  void close_what_is_torn_down();
  void open(const Machine& machine, const Stack& stack);
  void lend_counters(int socket);

  const FileTree& sysfs_;
  perf::Perf& perf_;
  const Clock& clock_;
  Statistics statistics_;
  const Machine* machine_ = nullptr;
  std::map<StackId, estimate::FlowEstimator> remote_dma_;
  std::map<StackId, ComplexCounter> counters_;
  std::map<StackId, Problem> failures_;
  /// Those of `counters_` that the machine has. A survey can miss a socket while one of its CPUs goes offline.
  std::vector<ComplexCounter*> online_;
  bool details_ = false;
  sampling::RestartNeed restart_;
};

}  // namespace pciemon::fabric
