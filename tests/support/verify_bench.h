#pragma once

#include <fmt/format.h>

#include "fabric/gauges.h"
#include "iio/gauges.h"
#include "support/rig.h"
#include "verify/claims.h"

namespace pciemon::test {

/// Simulated cards that `verify` can load, on a server whose probe is silent. The table names the stack of each of the
/// buses 20, 40, 60 and so on, and rightly unless a card is given another wire.
class VerifyBench {
 public:
  struct Card {
    std::string port;
    pci::Address address;
    bool is_gpu = false;
    sim::Wire wire{};
    double own_scale = 0.98;                ///< Of a drive's own count.
    PerDirection<double> steady_traffic{};  ///< Of other users.
    bool gpu_counts_itself = false;
    bool own_count_is_swapped = false;
    bool has_no_other_way = true;
    double share_that_crosses = 1;
    std::optional<std::size_t> other_path{};  ///< The card that carries the rest. Otherwise no link does.
    std::optional<Problem::Kind> failure{};
  };

  static constexpr double kRateOfALoad = 2e9;

  explicit VerifyBench(sim::Processor processor = ice_lake(), int stacks = 3) : rig(with_memory(std::move(processor))) {
    for (int unit = 1; unit <= stacks; ++unit)
      rig.add_stack(stack(0, unit), fmt::format("{:x}0", 2 * unit), static_cast<unsigned>(unit));
  }

  void add(const std::string& root_port, const sim::Card& model) {
    cards.push_back({"0000:" + root_port, rig.add_card(root_port, model), model.class_code == kGpu.class_code});
  }

  /// Wires each card as the table says.
  void start() {
    rig.surveyor().recall_proofs_with([this](const Machine&) { return findings.proofs; });
    machine = rig.surveyor().survey(rig.topology_settings);
    for (Card& card : cards) {
      const Port& port = *std::ranges::find(machine->ports, card.port, &Port::id);
      card.wire = {port.stack.value(), port.part.value()};
    }
  }

  void verify() {
    machine = rig.surveyor().survey(rig.topology_settings);
    const auto gauges = rig.board.processor().is_amd() ? fabric::make_gauges(rig.counters, *machine)
                                                       : iio::make_gauges(rig.board.sysfs, rig.counters, *machine);
    const auto sleep = [this](Duration time) { rig.stall(time); };
    trials = run_trials(*machine, loads(), {*gauges, rig.clock, sleep, std::bind_front(&VerifyBench::own_bytes, this)});
    findings = judge(*machine, trials);
  }

  /// Each kind of claim with this verdict, once.
  [[nodiscard]] std::set<std::string_view> kinds(verify::Verdict verdict) const {
    std::set<std::string_view> names;
    for (const verify::Claim& claim : findings.claims) {
      if (claim.verdict == verdict) names.insert(verify::kClaimKindNames.at(static_cast<std::size_t>(claim.kind)));
    }
    return names;
  }

  Rig rig;
  std::vector<Card> cards;
  bool loads_memory = true;
  bool finds_traffic = false;
  bool mmio_reads_repeat_dma_reads = false;
  std::shared_ptr<const Machine> machine;
  std::vector<verify::Trial> trials;
  verify::Findings findings;

 private:
  static sim::Processor with_memory(sim::Processor processor) {
    processor.sockets = processor.numa_nodes = processor.is_before_sapphire_rapids() ? 2 : 1;
    processor.memory_channels = 4;
    return processor;
  }

  // `set_rate` switches the load on and off.
  verify::Load load(verify::Trial trial, const std::function<void(double)>& set_rate) {
    return {std::move(trial), [this, set_rate]() -> verify::Mover {
              return [this, set_rate](Duration time) {
                set_rate(kRateOfALoad);
                rig.stall(time);
                set_rate(0);
                return kRateOfALoad * to_seconds(time);
              };
            }};
  }

  verify::Load load_of(const Card& card, verify::LoadKind kind, Direction direction) {
    verify::Trial trial{kind, card.port, card.port, card.address, 0, {direction}};
    trial.has_no_other_way = card.has_no_other_way;
    if (card.failure)
      return {trial, [&card]() -> verify::Mover { throw Error({.kind = *card.failure, .cause = "not now"}); }};
    return load(trial, [this, &card, direction](double rate) {
      const auto carry = [&](const Card& carrier, double share) {
        rig.counters.set_traffic(carrier.wire, dma_flow(direction),
                                 {share * rate + carrier.steady_traffic.at(direction)});
      };
      carry(card, card.share_that_crosses);
      if (card.other_path) carry(cards.at(*card.other_path), 1 - card.share_that_crosses);
      if (mmio_reads_repeat_dma_reads && direction == kToDevice)
        rig.counters.set_traffic(card.wire, kMmioRead, {card.share_that_crosses * rate});
    });
  }

  std::vector<verify::Load> loads() {
    using verify::LoadKind;
    std::vector<verify::Load> all;
    for (const Card& card : cards) {
      for (const Direction direction : kDirections) {
        if (card.steady_traffic.at(direction) > 0)
          rig.counters.set_traffic(card.wire, dma_flow(direction), {card.steady_traffic.at(direction)});
      }
      all.push_back(load_of(card, card.is_gpu ? LoadKind::kDownload : LoadKind::kDriveRead, kFromDevice));
      if (card.is_gpu) all.push_back(load_of(card, LoadKind::kUpload, kToDevice));
    }
    for (const Card& card : cards) {
      if (finds_traffic) all.push_back({{LoadKind::kFoundTraffic, card.port, card.port, card.address}});
    }
    if (!loads_memory) return all;
    all.push_back(load({.kind = LoadKind::kLocalMemory}, [this](double rate) {
      for (const HostFigure figure : {kDramRead, kDramWrite}) rig.counters.set_host_traffic(0, figure, {rate + 1e8});
    }));
    all.push_back(
        load({.kind = LoadKind::kRemoteMemory}, [this](double rate) { rig.counters.set_upi_traffic(0, {rate}); }));
    return all;
  }

  std::optional<PerDirection<double>> own_bytes(pci::Address device) {
    const Card& card = *std::ranges::find(cards, device, &Card::address);
    if (card.is_gpu && !card.gpu_counts_itself) return std::nullopt;
    PerDirection<double> bytes{};
    for (const Direction direction : kDirections)
      bytes.at(direction) = card.own_scale * rig.counters.moved(card.wire, dma_flow(direction));
    if (card.own_count_is_swapped) std::swap(bytes.front(), bytes.back());
    return bytes;
  }
};

/// Makes the stacks count each DMA read as a write, and each write as a read.
inline void swap_directions(perf::Event& event) {
  if ((event[0] & 0xffU) == 0x83) event[0] ^= 0x0500U;
}

inline bool counts_dma_bytes(const perf::Pmu& pmu, const perf::Event& event) {
  return pmu.type < sim::kFreeRunningTypes && (event[0] & 0xffU) == 0x83;
}

}  // namespace pciemon::test
