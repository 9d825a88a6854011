#include "sampling/sampler.h"

#include <algorithm>
#include <set>
#include <utility>

#include "host/log.h"
#include "host/text.h"

namespace pciemon::sampling {
namespace {

constexpr Duration kBetweenSamplesOfDevices = std::chrono::seconds(1);

// Moves a deadline past `now` in whole periods, so that the schedule does not drift. Returns the periods skipped.
std::uint64_t advance_deadline(TimePoint& deadline, Duration period, TimePoint now) {
  const auto skipped = (now - deadline) / period;
  deadline += (skipped + 1) * period;
  return static_cast<std::uint64_t>(skipped);
}

std::set<std::string_view> names_of_channels(const Machine& machine) {
  std::set<std::string_view> names;
  for (const Stack& stack : machine.stacks) {
    for (const std::size_t port : stack.ports) names.insert(machine.ports[port].id);
  }
  return names;
}

void withhold_what_is_refuted(Snapshot& snapshot) {
  const Proofs& proofs = snapshot.machine->proofs;
  std::set<std::string> stacks;
  for (ChannelTraffic& channel : snapshot.traffic) {
    if (proofs.mmio_reads_repeat_dma_reads) channel.flows[kMmioRead].reset();
    if (!proofs.wrong_stacks.contains(channel.port->stack.value())) continue;
    channel.disbelieve();
    stacks.insert(to_string(*channel.port->stack));
  }
  if (!stacks.empty()) {
    snapshot.problems.push_back({Problem::Kind::kSpoiledCounts, join({stacks.begin(), stacks.end()}, ", "),
                                 "'pciemon verify' found these counters wrong, so they are withheld",
                                 "please send the file of 'pciemon verify --report' with a bug report"});
  }
  std::erase_if(snapshot.host,
                [&](const HostCount& count) { return proofs.wrong_host_figures.contains(count.figure); });
}

}  // namespace

void Sampler::adopt(std::shared_ptr<const Machine> machine) {
  // What a channel has counted up to now belongs to the port whose name it has had.
  if (snapshot_ && names_of_channels(*machine) != names_of_channels(*machine_)) refresh();
  // The source points into the old machine until it has its new ports.
  const auto old_machine = std::exchange(machine_, std::move(machine));
  source_->adopt(*machine_, accounts_);
  links_.adopt(*machine_);
  error_bursts_.adopt(*machine_, clock_.now());
  former_traffic_.clear();
  const auto names = names_of_channels(*machine_);
  for (const auto& [name, account] : accounts_) {
    if (auto totals = names.contains(name) ? std::nullopt : account.report_at_rest())
      former_traffic_[name] = std::move(*totals);
  }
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
  // Snapshots sample the devices too, but they may be a minute apart.
  if (kind != SampleKind::kSubSecond) next_sample_of_devices_ = now + kBetweenSamplesOfDevices;
  if (now >= next_sample_of_devices_) sample_devices();
}

void Sampler::sample_devices() {
  if (device_traffic_) links_.sample(device_traffic_(), clock_.now());
  next_sample_of_devices_ = clock_.now() + kBetweenSamplesOfDevices;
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
  withhold_what_is_refuted(*snapshot);
  snapshot->links = links_.report(*snapshot);
  snapshot->error_bursts = error_bursts_.report(now);
  snapshot->former_traffic = former_traffic_;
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
