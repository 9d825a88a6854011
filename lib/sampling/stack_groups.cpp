#include "sampling/stack_groups.h"

#include <algorithm>
#include <numeric>

#include "host/error.h"
#include "host/log.h"
#include "iio/encoding.h"

namespace pciemon::sampling {
namespace {

// Populated parts are paired with each other, then the slots that may be filled later, then the rest.
std::vector<int> pairing_order(const topology::Survey& machine, const Stack& stack) {
  std::vector<int> parts(static_cast<std::size_t>(machine.uncore.generation->parts));
  std::iota(parts.begin(), parts.end(), 0);
  std::vector<int> rank(parts.size(), 2);
  for (const Port& port : machine.ports) {
    if (port.stack == stack.id && port.part)
      rank.at(static_cast<std::size_t>(*port.part)) = port.is_empty_slot() ? 1 : 0;
  }
  std::ranges::stable_sort(parts, {}, [&](int part) { return rank.at(static_cast<std::size_t>(part)); });
  return parts;
}

}  // namespace

std::size_t count_stack_events(const topology::Survey& machine, const Stack& stack, const Settings& settings) {
  const std::size_t per_mask = kHostFlows.size() + (settings.peer_to_peer ? kPeerFlows.size() : 0);
  const std::size_t per_part = per_mask + (settings.write_assist ? 1 + kPairFlows.size() : 0);
  return per_mask + (stack.may_share ? per_part * static_cast<std::size_t>(machine.uncore.generation->parts) : 0);
}

StackGroups open_stack_groups(perf::Perf& perf, const topology::Survey& machine, const Stack& stack, const Settings& settings,
                              std::span<const perf::Event> custom, Statistics& statistics) {
  const iio::Generation& generation = *machine.uncore.generation;
  const perf::Pmu& pmu = *iio::find_unit(machine.uncore.iio, stack.id.unit);
  const auto open_flows = [&](std::span<const Flow> flows, std::initializer_list<iio::PartMask> masks) {
    std::vector<perf::Event> events;
    for (const iio::PartMask mask : masks) {
      for (const Flow flow : flows) events.push_back(iio::encode(generation, pmu, flow, mask));
    }
    return OpenGroup(perf.open(pmu, stack.cpu, events, perf::Priority::kShared), statistics);
  };
  const auto open_mask = [&](iio::PartMask mask) {
    PartGroups groups{open_flows(kHostFlows, {mask}), {}, {}};
    if (settings.peer_to_peer) groups.peer = open_flows(kPeerFlows, {mask});
    return groups;
  };

  StackGroups groups{open_mask(iio::all_parts(generation.parts)), {}, {}, {}};
  for (const perf::Event& event : custom)
    groups.custom.emplace_back(perf.open(pmu, stack.cpu, {&event, 1}, perf::Priority::kShared), statistics);
  if (!stack.may_share) return groups;
  for (int part = 0; part < generation.parts; ++part) groups.parts.push_back(open_mask(iio::mask_of(part)));

  const perf::Pmu* free_running = iio::find_unit(machine.uncore.free_running, stack.id.unit);
  if (!settings.write_assist || free_running == nullptr) return groups;
  try {
    for (int part = 0; auto& opened : groups.parts) {
      const perf::Event event = iio::encode_inbound_signal(*free_running, part++);
      opened.signal.emplace(perf.open(*free_running, stack.cpu, {&event, 1}, perf::Priority::kShared), statistics);
    }
  } catch (const Error& error) {
    log::info(std::string(error.what()) + "; DMA writes are estimated from their turns alone");
  }
  const auto order = pairing_order(machine, stack);
  for (std::size_t i = 0; i + 1 < order.size(); i += 2) {
    groups.pairs.push_back(
        {{order[i], order[i + 1]}, open_flows(kPairFlows, {iio::mask_of(order[i]), iio::mask_of(order[i + 1])})});
  }
  return groups;
}

}  // namespace pciemon::sampling
