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

// Who the bytes belong to: the names of the channels, and the cards that are there.
auto owners_of_traffic(const Machine& machine) {
  std::pair<std::vector<std::string_view>, std::vector<pci::Address>> owners;
  for (const Stack& stack : machine.stacks) {
    for (const std::size_t port : stack.ports) owners.first.emplace_back(machine.ports[port].id);
  }
  for (const Port& port : machine.ports) std::ranges::copy(port.endpoints, std::back_inserter(owners.second));
  return owners;
}

// MMIO reads are only sampled, so a count that repeats the DMA reads can be some way off them. One card may well be
// read as much as it reads, but not most of them.
bool mmio_reads_look_like_dma_reads(const std::vector<ChannelTraffic>& channels) {
  constexpr double kLeastTellingBytes = 1e6;
  int votes = 0;
  for (const ChannelTraffic& channel : channels) {
    const double dma = channel.flows[kDmaRead].value().bytes;
    const double mmio = channel.flows[kMmioRead].value_or(FlowTraffic{}).bytes;
    if (dma > kLeastTellingBytes) votes += mmio > dma / 2 && mmio < 4 * dma ? 1 : -1;
  }
  return votes > 0;
}

void withhold_what_is_refuted(Snapshot& snapshot) {
  const Proofs& proofs = snapshot.machine->proofs;
  std::set<std::string> stacks;
  std::erase_if(snapshot.channels, [&](const ChannelTraffic& channel) {
    if (!proofs.wrong_stacks.contains(channel.port->stack.value())) return false;
    stacks.insert(to_string(*channel.port->stack));
    snapshot.withheld.push_back(channel);
    return true;
  });
  if (!stacks.empty()) {
    snapshot.problems.push_back({Problem::Kind::kSpoiledCounts, join({stacks.begin(), stacks.end()}, ", "),
                                 "'pciemon verify' found these counters wrong, so they are withheld",
                                 "please send the file of 'pciemon verify --report' with a bug report"});
  }
  std::erase_if(snapshot.host,
                [&](const HostCount& count) { return proofs.wrong_host_figures.contains(count.figure); });
}

}  // namespace

// The event is the same on every stack, so what the busy channels show holds for all.
void Sampler::withhold_false_mmio_reads(Snapshot& snapshot) {
  if (!mmio_reads_repeat_dma_reads_ && machine_->processor.mmio_reads_are_disputed &&
      mmio_reads_look_like_dma_reads(snapshot.channels)) {
    mmio_reads_repeat_dma_reads_ = true;
    log::info("mmio_read is withheld from now on: on this CPU, its event seems to count DMA reads");
  }
  if (!mmio_reads_repeat_dma_reads_ && !machine_->proofs.mmio_reads_repeat_dma_reads) return;
  for (ChannelTraffic& channel : snapshot.channels) channel.flows[kMmioRead].reset();
}

void Sampler::adopt(std::shared_ptr<const Machine> machine) {
  // What has been counted up to now belongs to the ports and links that there have been.
  if (snapshot_ && owners_of_traffic(*machine) != owners_of_traffic(*machine_)) refresh();

  // The source points into the old machine until it has its new ports.
  const auto old_machine = std::exchange(machine_, std::move(machine));
  source_->adopt(*machine_, accounts_);
  links_.adopt(*machine_);
  error_bursts_.adopt(*machine_, clock_.now());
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
  if (snapshot_) snapshot->channels.reserve(snapshot_->channels.size());
  source_->report(now, close_interval, *snapshot);
  snapshot->reads_devices = static_cast<bool>(device_traffic_);
  if (device_traffic_) snapshot->devices = device_traffic_();
  withhold_what_is_refuted(*snapshot);
  withhold_false_mmio_reads(*snapshot);
  links_.report(*snapshot);
  snapshot->error_bursts = error_bursts_.report(now);

  snapshot->loop = statistics_;

  for (const Problem& problem : snapshot->problems) {
    if (snapshot_ && std::ranges::count(snapshot_->problems, problem) > 0) continue;
    log::warning((snapshot->channels.empty() ? "PCIe traffic is not counted: " : "") + to_string(problem));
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
