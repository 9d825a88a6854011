#pragma once

#include <map>

#include "estimate/channel_account.h"
#include "model/snapshot.h"
#include "sampling/settings.h"

namespace pciemon::sampling {

/// By the port under whose name a channel is counted. An account outlives its channel, so that no total steps back.
using ChannelAccounts = std::map<std::string, estimate::ChannelAccount>;

enum class SampleKind {
  kSubSecond,  ///< Only root ports have a utilisation, so other channels can be left alone.
  kInterval,
  kFinal,  ///< The end of a run, after which nothing more will be learnt.
};

/// The seam between the sampler and a kind of hardware counters. A source opens the events of its channels, decides
/// which run when, and hands what they saw to the channels' accounts, as spans.
class Source {
 public:
  virtual ~Source() = default;

  /// Counts the channels of this machine from now on. It stays valid until the next call has returned.
  virtual void adopt(const Machine& machine, ChannelAccounts& accounts) = 0;
  virtual void retime(const Settings& settings) = 0;
  /// Switches on or off what Settings::details_on_request has opened.
  virtual void count_details(bool wanted) = 0;
  /// Returns whether every channel will be watched through a short run that starts now. If not, ask again, with the
  /// same time, once the source has advanced.
  virtual bool prepare_for_a_run(TimePoint asked_at) = 0;

  /// Switches the counters if that is due. Returns when it next will be.
  virtual TimePoint advance(TimePoint now) = 0;
  /// Brings the accounts up to date.
  virtual void collect() = 0;
  /// The same, with a sample of each channel's utilisation.
  virtual void sample(TimePoint now, SampleKind kind) = 0;
  /// Fills in the snapshot's channels, host counts and statistics, and adds its problems.
  virtual void report(TimePoint now, bool close_interval, Snapshot& snapshot) = 0;

  /// Counters came online that this process, having dropped its privilege, cannot open. A new process could.
  [[nodiscard]] virtual bool needs_restart() const = 0;
  /// Which events run on which unit, for a person to read.
  [[nodiscard]] virtual std::string describe_plan() const = 0;
};

}  // namespace pciemon::sampling
