#include <random>

#include "support/verify_bench.h"
#include "views/verify_report.h"

namespace pciemon::test {
namespace {

using verify::Claim;
using verify::ClaimKind;

// A machine on which any claim may be false, among the bursts of other users.
class RandomMachine {
 public:
  RandomMachine(std::uint64_t seed, bool is_healthy)
      : random_(seed), bench(choose<sim::Processor>({ice_lake(), with_registers(0xaf)})) {
    for (int bus = 2; bus <= 6; bus += 2) {
      for (int slot = choose({1, 1, 2, 4}); slot > 0; --slot)
        bench.add(fmt::format("{}0:0{}.0", bus, 1 + slot), choose({kDrive, kDrive, kGpu}));
    }
    bench.start();
    rewire();
    add_other_ways();
    if (is_healthy) {
      heal();
      return;
    }
    bench.mmio_reads_repeat_dma_reads = choose({false, false, true});
    bench.rig.counters.misread = [this](const perf::Pmu& pmu, perf::Event& event) {
      if (pmu.type >= sim::kUpiTypes) return host_scale_;
      if (!counts_dma_bytes(pmu, event)) return proxy_scale_;
      if (is_swapped_) swap_directions(event);
      return dma_scale_;
    };
  }

  [[nodiscard]] bool is_true(const Claim& claim) const {
    const auto card = std::ranges::find(bench.cards, claim.port, &VerifyBench::Card::port);
    switch (claim.kind) {
      case ClaimKind::kPlace:
        return is_where_it_is_wired(claim);
      case ClaimKind::kScale:
        return dma_scale_ == 1;
      case ClaimKind::kDirection:
        return !is_swapped_;
      case ClaimKind::kProxy:
        return proxy_scale_ == 1;
      case ClaimKind::kMmioRead:
        return !bench.mmio_reads_repeat_dma_reads || proxy_scale_ == 0;
      case ClaimKind::kOwnCount:
        return card->own_scale == 1;
      default:
        return host_scale_ == 1;
    }
  }

  [[nodiscard]] bool is_where_it_is_wired(const Claim& claim) const {
    const sim::Wire wire = std::ranges::find(bench.cards, claim.port, &VerifyBench::Card::port)->wire;
    return claim.place->stack == wire.stack && claim.place->part.value_or(wire.part) == wire.part;
  }

 private:
  template <typename T>
  T choose(std::initializer_list<T> choices) {
    return *std::next(choices.begin(), static_cast<std::ptrdiff_t>(random_() % choices.size()));
  }
  double between(double least, double most) { return std::uniform_real_distribution(least, most)(random_); }
  double any_scale() { return choose({1.0, 1.0, 1.0, 1.0, 0.0, 0.25, 0.5, 2.0, 8.0}); }

  void rewire() {
    const int other_stacks = choose({0, 1, 2});
    const int other_parts = choose({0, 0, 1, 3});
    for (VerifyBench::Card& card : bench.cards) {
      card.wire = {stack(0, (card.wire.stack.unit + other_stacks) % 6), card.wire.part + other_parts};
      card.own_scale = any_scale();
      card.steady_traffic = {choose({0.0, between(0, 3e9)}), choose({0.0, between(0, 3e9)})};
    }
    for (int burster = choose({1, 3, 6}); burster > 0; --burster) {
      const double period = between(0.005, 1);
      bench.rig.counters.set_traffic({stack(0, choose({0, 1, 2, 3, 4, 5})), 7}, choose({kDmaRead, kDmaWrite}),
                                     sim::bursts(between(0, choose({1e8, 1e9, 1e10})), period, between(0, period)));
    }
  }

  void add_other_ways() {
    for (VerifyBench::Card& card : bench.cards) {
      card.gpu_counts_itself = choose({false, true});
      if (card.is_gpu || choose({true, true, false})) continue;
      card.has_no_other_way = false;
      // Nothing can tell a count that doubles half of a load from a right count of all of it.
      card.share_that_crosses = card.own_scale > 1 ? choose({0.0, 1.0}) : choose({0.0, 0.0, 0.5, between(0, 1), 1.0});
      const std::size_t other = random_() % bench.cards.size();
      if (&bench.cards[other] != &card && choose({false, true})) card.other_path = other;
    }
  }

  void heal() {
    dma_scale_ = proxy_scale_ = host_scale_ = 1;
    is_swapped_ = false;
    for (VerifyBench::Card& card : bench.cards) card.own_scale = 1;
    bench.start();
  }

  std::mt19937_64 random_;
  double dma_scale_ = any_scale();
  double proxy_scale_ = any_scale();
  double host_scale_ = any_scale();
  bool is_swapped_ = choose({false, false, false, true});

 public:
  VerifyBench bench;
};

TEST(VerifySweep, AThousandMachinesWithOtherTrafficNeverProveAFalseClaim) {
  std::map<verify::Verdict, int> verdicts;
  for (std::uint64_t seed = 0; seed < 1000; ++seed) {
    RandomMachine machine(seed, false);
    machine.bench.verify();
    for (const Claim& claim : machine.bench.findings.claims) {
      ++verdicts[claim.verdict];
      const std::string where =
          fmt::format("seed {}, {} of {}: {}", seed, verify::kClaimKindNames.at(static_cast<std::size_t>(claim.kind)),
                      claim.port, claim.reason);
      EXPECT_TRUE(claim.verdict != verify::Verdict::kProved || machine.is_true(claim)) << where;
      EXPECT_TRUE(!claim.place || machine.is_where_it_is_wired(claim)) << where;
    }
  }
  fmt::print("{} proved, {} refuted, {} not testable\n", verdicts[verify::Verdict::kProved],
             verdicts[verify::Verdict::kRefuted], verdicts[verify::Verdict::kNotTestable]);
  EXPECT_GT(verdicts[verify::Verdict::kProved], verdicts[verify::Verdict::kNotTestable]);
}

TEST(VerifySweep, AThousandHealthyMachinesLoseNoCounterAndHaveNoPortMoved) {
  std::size_t placed = 0;
  for (std::uint64_t seed = 0; seed < 1000; ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    RandomMachine machine(seed, true);
    machine.bench.verify();
    const Proofs& proofs = machine.bench.findings.proofs;
    EXPECT_TRUE(proofs.wrong_stacks.empty() && proofs.wrong_own_counts.empty() && proofs.wrong_host_figures.empty())
        << views::verify_text(*machine.bench.machine, machine.bench.findings, true);
    for (const Claim& claim : machine.bench.findings.claims)
      EXPECT_TRUE(!claim.place || machine.is_where_it_is_wired(claim));
    placed += proofs.places.size();
  }
  EXPECT_GT(placed, 2000);
}

}  // namespace
}  // namespace pciemon::test
