#include "mapping/traffic_window.h"

#include <algorithm>
#include <set>

#include "model/rates.h"

namespace pciemon::mapping {
namespace {

using Rates = PerDirection<double>;

// The devices must have been read with the hardware counters, or their bytes would belong to another time.
constexpr Duration kMostSkew = std::chrono::milliseconds(500);

void add_to(Rates& sum, const Rates& more) {
  for (const Direction direction : kDirections) sum.at(direction) += more.at(direction);
}

// Counts that overrun their link are withheld, but show where another port is counted.
const ChannelTraffic* evidence_of(const Snapshot& snapshot, const Port& port) {
  const auto withheld = std::ranges::find(snapshot.withheld, &port, &ChannelTraffic::port);
  return withheld != snapshot.withheld.end() && withheld->overruns_its_link ? &*withheld : snapshot.channel_of(port);
}

bool is_spoiled(const Snapshot& snapshot, const Port& port) {
  return evidence_of(snapshot, port) == nullptr &&
         std::ranges::count(snapshot.withheld, &port, &ChannelTraffic::port) > 0;
}

// A port that is believed empty is missing from a snapshot until it has had traffic.
std::optional<Rates> counted_rates(const ChannelTraffic* before, const ChannelTraffic* after, const Port& port,
                                   Duration time) {
  if (after == nullptr) return port.believed_empty ? std::optional(Rates{}) : std::nullopt;
  if (before == nullptr && !port.believed_empty) return std::nullopt;

  FlowValues rates;
  for (const Flow flow : kFlows) {
    const auto& now = after->flows.at(flow);
    if (!now) continue;
    const bool was_counted = before != nullptr && before->flows.at(flow);
    const FlowTraffic earlier = was_counted ? *before->flows.at(flow) : FlowTraffic{.left_out = now->left_out};
    if ((flow == kDmaRead || flow == kDmaWrite) && now->left_out - earlier.left_out > kMostSkew) return std::nullopt;
    rates.at(flow) = (now->estimate - earlier.estimate).amount / to_seconds(time);
  }
  const DirectionValues totals = direction_totals(rates);
  if (!totals[kToDevice] || !totals[kFromDevice]) return std::nullopt;
  return Rates{*totals[kToDevice], *totals[kFromDevice]};
}

PerDirection<double> shares_watched(const ChannelTraffic& before, const ChannelTraffic& after, Duration time) {
  const auto share = [&](Flow flow) {
    return to_seconds(after.flows.at(flow)->observed - before.flows.at(flow)->observed) / to_seconds(time);
  };
  return {share(kDmaRead), share(kDmaWrite)};
}

bool is_counted_alike(const Machine& earlier, const Stack& before, const Machine& later, const Stack& after) {
  return std::ranges::equal(before.ports, after.ports, [&](std::size_t a, std::size_t b) {
    return earlier.ports[a].id == later.ports[b].id && earlier.ports[a].part == later.ports[b].part;
  });
}

void add_stack(const Snapshot& before, const Snapshot& after, const Stack& stack, TrafficWindow& window) {
  const auto earlier = std::ranges::find(before.machine->stacks, stack.id, &Stack::id);
  if (earlier == before.machine->stacks.end() || !is_counted_alike(*before.machine, *earlier, *after.machine, stack))
    return;
  Rates sum{};
  bool is_whole = true;
  for (std::size_t i = 0; i < stack.ports.size(); ++i) {
    const Port& port = after.machine->ports[stack.ports[i]];
    const Port& port_before = before.machine->ports[earlier->ports[i]];
    const ChannelTraffic* first = evidence_of(before, port_before);
    const ChannelTraffic* last = evidence_of(after, port);
    const bool is_usable = !is_spoiled(before, port_before) && !is_spoiled(after, port);
    const auto rates = is_usable ? counted_rates(first, last, port, window.length) : std::nullopt;
    is_whole = is_whole && rates;
    if (!rates) continue;
    add_to(sum, *rates);
    if (std::ssize(stack.ports) != after.machine->processor.parts_per_stack) continue;
    window.parts[{stack.id, port.part.value_or(0)}] = *rates;
    if (first != nullptr && last != nullptr)
      window.shares_watched[{stack.id, port.part.value_or(0)}] = shares_watched(*first, *last, window.length);
  }
  if (is_whole) window.stacks[stack.id] = sum;
}

// NVML also counts headers, and the requests that go against the flow of the data.
Rates payload_of_a_gpu(const Rates& counted, double count_for_a_byte) {
  const auto payload = [&](double rate, double against_it) {
    return rate > against_it / 4 ? rate / count_for_a_byte : 0;
  };
  return {payload(counted[kToDevice], counted[kFromDevice]), payload(counted[kFromDevice], counted[kToDevice])};
}

// Absent if a device that has counters was not read on time.
std::optional<Rates> own_rates_of_port(const Snapshot& before, const Snapshot& after, const Port& port) {
  Rates sum{};
  for (const pci::Device& device : port.devices) {
    const DeviceTraffic* first = find_device(before.devices, device.address);
    const DeviceTraffic* last = find_device(after.devices, device.address);
    if (!device.counts_itself() || (first == nullptr && last == nullptr)) continue;
    const bool is_of_nvml = (last != nullptr ? last : first)->by_source[kNvmlCounter].has_value();
    const auto& proved = after.machine->proofs.proved_gpu_counts;
    // Behind a switch, much of a GPU's traffic goes to its peers. One that is left out is like one without a count.
    if (is_of_nvml && (!proved.contains(device.address) || port.has_switch())) continue;
    if (first == nullptr || last == nullptr || device.own_count.kind == pci::OwnCount::kShared) return std::nullopt;
    const PerDirection<Progress> moved{last->progress(kToDevice) - first->progress(kToDevice),
                                       last->progress(kFromDevice) - first->progress(kFromDevice)};
    if (last->left_out != first->left_out || moved.front().time <= Duration::zero() ||
        std::chrono::abs(moved.front().time - (after.taken - before.taken)) > kMostSkew)
      return std::nullopt;
    const Rates rates{moved[kToDevice].rate(), moved[kFromDevice].rate()};
    add_to(sum, is_of_nvml ? payload_of_a_gpu(rates, proved.at(device.address)) : rates);
  }
  return sum;
}

// A stack that is not counted at all would seem idle.
bool counts_every_stack(const Snapshot& snapshot) {
  return std::ranges::all_of(snapshot.problems,
                             [](const Problem& problem) { return problem.kind == Problem::Kind::kSpoiledCounts; });
}

}  // namespace

pci::Bus root_bus_of(const Machine& machine, const Port& root_port) {
  return pci::root_bus_of(machine.tree.at(root_port.address.value()));
}

TrafficWindow window_between(const Snapshot& before, const Snapshot& after) {
  TrafficWindow window{after.taken - before.taken};
  if (after.taken <= before.taken || !counts_every_stack(before) || !counts_every_stack(after)) return window;
  for (const Stack& stack : after.machine->stacks) add_stack(before, after, stack, window);

  std::set<pci::Bus> incomplete;
  for (const Port& port : after.machine->ports) {
    if (!port.is_populated_root_port()) continue;
    if (const ChannelTraffic* channel = evidence_of(after, port); channel != nullptr && channel->overruns_its_link)
      window.overrun_root_ports.insert(port.address.value());
    const pci::Bus bus = root_bus_of(*after.machine, port);
    if (const auto rates = own_rates_of_port(before, after, port)) {
      window.own_by_root_port[port.address.value()] = *rates;
      add_to(window.own_by_root_bus[bus], *rates);
    } else {
      incomplete.insert(bus);
    }
  }
  for (const pci::Bus bus : incomplete) window.own_by_root_bus.erase(bus);
  return window;
}

}  // namespace pciemon::mapping
