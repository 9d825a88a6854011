#pragma once

#include "estimate/channel_account.h"
#include "fabric/events.h"
#include "sampling/open_group.h"
#include "sampling/register_health.h"

namespace pciemon::fabric {

/// The open events of one root complex.
class ComplexCounter {
 public:
  /// On Zen 5, the DMA of all complexes takes every counter. So a complex can count its DMA to the other socket only
  /// with counters that it borrows from an unused complex.
  enum class Role { kOwner, kLender, kBorrower };

  /// `remote_dma` is the total of the bytes that went to the other socket's memory. Throws Error.
  ComplexCounter(perf::Perf& perf, const Machine& machine, const Stack& stack, estimate::FlowEstimator& remote_dma,
                 Statistics& statistics);

  /// Counts for the stack's port from now on. The machine must stay valid until the next call.
  void assign(const Machine& machine, const Stack& stack, estimate::ChannelAccount& account, TimePoint now);
  void take_role(Role role, TimePoint now);

  void collect(TimePoint now);
  void sample(TimePoint now);
  void report(TimePoint now, bool close_interval, Snapshot& snapshot);

  [[nodiscard]] const Port& port() const { return *port_; }
  /// Whether it has no device, and has never counted a byte.
  [[nodiscard]] bool is_unused() const;
  /// The kernel has torn its events down.
  [[nodiscard]] bool is_dead() const { return is_dead_; }

 private:
  std::optional<perf::GroupCounts> take(sampling::OpenGroup& group, const DmaEvents& of, TimePoint now);
  [[nodiscard]] estimate::Span span_of(const perf::GroupCounts& reading, std::optional<Progress> bytes,
                                       TimePoint now) const;

  DmaEvents events_;
  sampling::OpenGroup group_;
  std::optional<sampling::OpenGroup> borrowing_group_;
  bool has_another_socket_;
  estimate::FlowEstimator& remote_dma_;
  Statistics& statistics_;

  const Port* port_ = nullptr;
  estimate::ChannelAccount* account_ = nullptr;
  double most_bytes_per_second_ = kMostBytesPerSecondOfAnyPort;  ///< If it counts the port that it is said to.
  Role role_ = Role::kOwner;
  sampling::RegisterHealth health_;
  sampling::RegisterHealth overruns_;
  bool is_dead_ = false;
};

}  // namespace pciemon::fabric
