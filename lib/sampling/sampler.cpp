#include "sampling/sampler.h"

#include <algorithm>
#include <utility>

#include "host/log.h"

namespace pciemon::sampling {
namespace {

// Moves a deadline past `now` in whole periods, so that the schedule does not drift. Returns the periods skipped.
std::uint64_t advance_deadline(TimePoint& deadline, Duration period, TimePoint now) {
  const auto skipped = (now - deadline) / period;
  deadline += (skipped + 1) * period;
  return static_cast<std::uint64_t>(skipped);
}

}  // namespace

void Sampler::adopt(std::shared_ptr<const Machine> machine) {
  // The source points into the old machine until it has its new ports.
  const auto old_machine = std::exchange(machine_, std::move(machine));
  source_->adopt(*machine_, accounts_);
  if (snapshot_) return;
  const TimePoint now = clock_.now();
  next_sample_ = now + settings_.utilization_interval;
  next_snapshot_ = now + settings_.interval;
  publish(now, false);
}

void Sampler::retime(const Settings& settings) {
  // A shorter interval starts now. Counted from the last snapshot, it would seem to have been missed many times.
  if (settings.interval != settings_.interval)
    next_snapshot_ = std::max(next_snapshot_ + settings.interval - settings_.interval, clock_.now());
  next_sample_ += settings.utilization_interval - settings_.utilization_interval;
  settings_.interval = settings.interval;
  settings_.utilization_interval = settings.utilization_interval;
  source_->retime(settings);
}

void Sampler::sample(TimePoint now, SampleKind kind) {
  ++statistics_.samples;
  source_->sample(now, kind);
}

void Sampler::publish(TimePoint now, bool close_interval) {
  auto snapshot = std::make_shared<Snapshot>();
  snapshot->taken = now;
  snapshot->counting_since = snapshot_ ? snapshot_->counting_since : now;
  snapshot->machine = machine_;
  if (machine_->why_no_counters) snapshot->problems.push_back(*machine_->why_no_counters);
  if (snapshot_) snapshot->traffic.reserve(snapshot_->traffic.size());
  source_->report(now, close_interval, *snapshot);
  snapshot->reads_devices = static_cast<bool>(device_traffic_);
  if (device_traffic_) snapshot->devices = device_traffic_();
  snapshot->loop = statistics_;

  for (const Problem& problem : snapshot->problems) {
    if (snapshot_ && std::ranges::count(snapshot_->problems, problem) > 0) continue;
    log::warning((snapshot->traffic.empty() ? "PCIe traffic is not counted: " : "") + to_string(problem));
  }
  snapshot_ = std::move(snapshot);
}

void Sampler::flush() {
  const TimePoint now = clock_.now();
  sample(now, SampleKind::kFinal);
  publish(now, true);
  next_sample_ = now + settings_.utilization_interval;
  next_snapshot_ = now + settings_.interval;
}

void Sampler::refresh() {
  const TimePoint now = clock_.now();
  source_->collect();
  publish(now, false);
}

Snapshot Sampler::look_for_a_run(TimePoint since) {
  refresh();
  Snapshot snapshot = *snapshot_;
  for (ChannelTraffic& traffic : snapshot.traffic) {
    if (traffic.believable) accounts_.at(traffic.port->id).report_peaks_since(since, traffic);
  }
  return snapshot;
}

TimePoint Sampler::step() {
  const TimePoint now = clock_.now();
  ++statistics_.wakeups;
  const bool snapshot_due = now >= next_snapshot_;
  if (now >= next_sample_ || snapshot_due) sample(now, snapshot_due ? SampleKind::kInterval : SampleKind::kSubSecond);
  if (now >= next_sample_) advance_deadline(next_sample_, settings_.utilization_interval, now);
  if (snapshot_due) {
    statistics_.missed_intervals += advance_deadline(next_snapshot_, settings_.interval, now);
    publish(now, true);
  }
  const TimePoint next = std::min({next_sample_, next_snapshot_, source_->advance(now)});
  statistics_.duration += clock_.now() - now;
  return next;
}

}  // namespace pciemon::sampling
