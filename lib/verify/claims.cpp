#include "verify/claims.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace pciemon::verify {
namespace {

using mapping::Response;

constexpr const char* kTooMuchTraffic = "other traffic is too heavy to tell";
constexpr const char* kMayNotHaveCrossed = "the load may not have crossed this link";

// The ratios of counted to moved bytes that prove a claim, and those beyond which it is refuted.
struct Tolerance {
  double refuted_below;
  double least;
  double most;
  double refuted_above;
};
// Commands and descriptors add a few percent to a device's DMA.
constexpr Tolerance kOfDevices{0.85, 0.93, 1.15, 1.3};
// NVML also counts the headers of PCIe, and an RDMA port those of its network.
constexpr Tolerance kWithHeaders{0.8, 0.93, 1.45, 1.7};
// Caches keep a little of a stream, and the directory's updates and page walks add to it.
constexpr Tolerance kOfMemory{0.7, 0.85, 1.35, 1.8};

double bytes_moved(const Pass& pass) {
  double sum = 0;
  for (const Slice& slice : pass) sum += slice.moved;
  return sum;
}

Claim decided(Claim claim, Verdict verdict, std::string reason = {}) {
  claim.verdict = verdict;
  claim.reason = std::move(reason);
  return claim;
}

// Whether a counter has just the load's bytes.
Claim judge_amount(Claim claim, const Response& response, const Tolerance& tolerance) {
  if (response.is_silent()) {
    claim.counted_bytes = 0;
    return decided(claim, Verdict::kRefuted, "it did not count the load");
  }
  if (!response.follows()) return decided(claim, Verdict::kNotTestable, kTooMuchTraffic);
  claim.counted_bytes = response.ratio * claim.expected_bytes.value();
  const double lowest = response.ratio - response.spread;
  const double highest = response.ratio + response.spread;
  if (lowest >= tolerance.least && highest <= tolerance.most) return decided(claim, Verdict::kProved);
  const std::string measured = fmt::format("it counted {:.2f} to {:.2f} times the load", lowest, highest);
  if (highest < tolerance.refuted_below || lowest > tolerance.refuted_above)
    return decided(claim, Verdict::kRefuted, measured);
  return decided(claim, Verdict::kNotTestable, measured + ", which is too rough to tell");
}

class Judge {
 public:
  explicit Judge(const Machine& machine) : machine_(machine), found_{{}, machine.proofs} {}

  Findings judge(const std::vector<Trial>& trials) && {
    for (const Trial& trial : trials) {
      if (trial.device) found_.proofs.to_try_again.erase(*trial.device);
    }
    for (const Port& port : machine_.ports) {
      std::vector<const Trial*> of_port;
      for (const Trial& trial : trials) {
        if (trial.port == port.id) of_port.push_back(&trial);
      }
      if (of_port.empty()) continue;
      if (port.kind == PortKind::kRootPort && !machine_.stacks.empty()) judge_place(port, of_port);
      for (const Trial* trial : of_port) judge_load(*trial);
    }
    for (const Trial& trial : trials) {
      if (trial.port.empty()) judge_memory(trial);
    }
    name_what_no_load_tested();
    withhold_stacks();
    return std::move(found_);
  }

 private:
  static Claim claim_on(const Trial& trial, ClaimKind kind) {
    Claim claim{kind, trial.port, trial.subject, trial.kind};
    if (trial.passes.empty()) return decided(claim, Verdict::kNotTestable, trial.why_not);
    claim.expected_bytes = bytes_moved(trial.passes.front());
    if (const auto own = own_response_of(trial); own && own->follows())
      claim.own_bytes = own->ratio * *claim.expected_bytes;
    return claim;
  }

  // A load that is short on both the own count and a stack, and by as much, has gone another way after all.
  [[nodiscard]] bool is_evidence(const Trial& trial) const {
    const auto own = own_response_of(trial);
    if (!has_crossed_the_link(trial) || !own || own->ratio > kOfDevices.least) return has_crossed_the_link(trial);
    const Sighting seen = sighting_of(trial, machine_);
    const double counted = seen.stack ? response_of(trial.passes.front(), {whole(*seen.stack, seen.flow)}).ratio : 0;
    return seen.stack ? counted > kOfDevices.least || std::abs(counted - own->ratio) > 0.15
                      : !seen.all_stacks_are_silent || !own->is_silent();
  }

  void judge_place(const Port& port, const std::vector<const Trial*>& trials) {
    const Trial& best = *std::ranges::max(trials, {}, [&](const Trial* trial) {
      const Sighting seen = sighting_of(*trial, machine_);
      return std::tuple(is_evidence(*trial), seen.part.has_value(), seen.stack.has_value(), !trial->passes.empty());
    });
    Claim claim = claim_on(best, ClaimKind::kPlace);
    const Sighting seen = sighting_of(best, machine_);
    if (best.passes.empty()) return add(claim);
    if (!is_evidence(best) || (seen.all_stacks_are_silent && best.kind == LoadKind::kFoundTraffic))
      return add(decided(claim, Verdict::kNotTestable, kMayNotHaveCrossed));
    if (seen.all_stacks_are_silent) {
      if (port.stack) silent_stacks_.insert(*port.stack);
      found_.proofs.places.erase(port.address.value());
      return add(decided(claim, Verdict::kRefuted, "no stack counted the load"));
    }
    if (!seen.stack) {
      if (best.kind != LoadKind::kFoundTraffic) found_.proofs.to_try_again.insert(best.device.value());
      return add(decided(claim, Verdict::kNotTestable, kTooMuchTraffic));
    }

    MeasuredPlace& known = found_.proofs.places[port.address.value()];
    if (seen.part || known.stack != *seen.stack) known = {*seen.stack, seen.part};
    claim.place = {*seen.stack, seen.part};
    const std::string where = to_string(*seen.stack, seen.part);
    const bool has_a_place = port.mapping != Mapping::kUnknown;
    if (has_a_place && (port.stack != seen.stack || (seen.part && port.part != seen.part))) {
      claim.is_mended = port.mapping != Mapping::kConfig;
      return add(decided(claim, Verdict::kRefuted,
                         fmt::format("it is {}, and not {}{}", where, to_string(*port.stack, port.part),
                                     claim.is_mended ? "" : "; remove that from the configuration")));
    }
    if (seen.part || (has_a_place && port.stack_is_undivided)) return add(decided(claim, Verdict::kProved, where));
    add(decided(claim, Verdict::kNotTestable, fmt::format("it is on {}, but {} its part", where, kTooMuchTraffic)));
  }

  void judge_load(const Trial& trial) {
    if (trial.kind == LoadKind::kFoundTraffic) return;
    if (trial.may_work_later) found_.proofs.to_try_again.insert(trial.device.value());
    if (!is_evidence(trial)) {
      keep_withheld(trial.device.value());
      Claim claim =
          claim_on(trial, own_response_of(trial) || machine_.stacks.empty() ? ClaimKind::kOwnCount : ClaimKind::kScale);
      if (!trial.passes.empty()) claim.reason = kMayNotHaveCrossed;
      const bool says_why_already = !found_.claims.empty() && found_.claims.back().reason == claim.reason &&
                                    found_.claims.back().subject == claim.subject;
      if (!says_why_already) add(claim);
      return;
    }
    if (const Sighting seen = sighting_of(trial, machine_); seen.stack) {
      judge_byte_counters(trial, seen);
      for (const Direction direction : trial.directions) judge_proxy(trial, *seen.stack, dma_flow(direction));
      if (std::ranges::count(trial.directions, kToDevice) > 0) judge_mmio_reads(trial, *seen.stack);
    }
    if (const auto own = own_response_of(trial)) judge_own_count(trial, *own);
  }

  void judge_own_count(const Trial& trial, const Response& own) {
    const pci::Address device = trial.device.value();
    const bool is_of_a_gpu = trial.kind == LoadKind::kUpload || trial.kind == LoadKind::kDownload;
    const bool is_a_loop = trial.kind == LoadKind::kRdmaLoop;
    Claim claim = claim_on(trial, ClaimKind::kOwnCount);
    if (is_a_loop && own.is_silent())
      return add(decided(claim, Verdict::kNotTestable, "it counts only what reaches its cable"));
    claim = judge_amount(claim, own, is_of_a_gpu || is_a_loop ? kWithHeaders : kOfDevices);
    claim.own_bytes = std::exchange(claim.counted_bytes, std::nullopt);
    note(claim, device, refuted_own_counts_, found_.proofs.wrong_own_counts);
    if (claim.verdict == Verdict::kNotTestable) keep_withheld(device);
    if (is_of_a_gpu && claim.verdict == Verdict::kNotTestable) found_.proofs.to_try_again.insert(device);
    if (is_of_a_gpu && claim.verdict == Verdict::kProved) found_.proofs.proved_gpu_counts[device] = own.ratio;
    if (found_.proofs.wrong_own_counts.contains(device)) found_.proofs.proved_gpu_counts.erase(device);
    add(claim);
  }

  // This may be the load that once refuted the card's own count, so no other load releases it.
  void keep_withheld(pci::Address device) {
    if (!machine_.proofs.wrong_own_counts.contains(device)) return;
    refuted_own_counts_.insert(*found_.proofs.wrong_own_counts.insert(device).first);
    found_.proofs.proved_gpu_counts.erase(device);
  }

  [[nodiscard]] Counter whole(const StackId& stack, Flow flow, Counter::Kind kind = Counter::Kind::kBytes) const {
    return {kind, stack, part_mask(machine_.processor.parts_per_stack) - 1, flow};
  }

  void judge_byte_counters(const Trial& trial, const Sighting& seen) {
    const Pass& pass = trial.passes.front();
    const StackId& stack = seen.stack.value();
    add(judge_amount(claim_on(trial, ClaimKind::kScale), response_of(pass, {whole(stack, seen.flow)}), kOfDevices));
    note_stack(stack);
    if (trial.directions.size() > 1) return;  // a loop moves as much each way

    const Flow expected = dma_flow(trial.directions.front());
    const Response other = response_of(pass, {whole(stack, expected == kDmaRead ? kDmaWrite : kDmaRead)});
    const Response right = response_of(pass, {whole(stack, expected)});
    Claim claim = claim_on(trial, ClaimKind::kDirection);
    if (right.follows() && other.is_silent()) {
      claim.counted_bytes = right.ratio * claim.expected_bytes.value();
      add(decided(claim, Verdict::kProved, std::string(kFlowNames.at(expected))));
    } else if (other.follows()) {
      add(decided(claim, Verdict::kRefuted, fmt::format("{} shows in the other direction", kFlowNames.at(expected))));
    } else {
      add(decided(claim, Verdict::kNotTestable, kTooMuchTraffic));
    }
    note_stack(stack);
  }

  // The daemon holds each proxy against the byte counter all the time, and scales it or does without it.
  void judge_proxy(const Trial& trial, const StackId& stack, Flow flow) {
    const Pass& pass = trial.passes.front();
    const auto place = found_.proofs.places.find(pci::parse_address(trial.port).value());
    std::vector<Counter> candidates = counters_of(pass, Counter::Kind::kFreeRunning);
    std::erase_if(candidates,
                  [&](const Counter& counter) { return counter.unit.die != stack.die || counter.what != flow; });
    const Counter requests = whole(stack, flow, Counter::Kind::kRequests);
    if (candidates.empty() && pass.front().counts.contains(requests)) candidates = {requests};
    const bool is_free_running = !candidates.empty() && candidates.front().kind == Counter::Kind::kFreeRunning;
    if (is_free_running && (place == found_.proofs.places.end() || !place->second.part)) return;
    std::erase_if(candidates, [&](const Counter& counter) {
      const bool is_of_another_stack = machine_.processor.proxies_have_their_stacks_number && counter.unit != stack;
      return is_free_running && (counter.parts != part_mask(*place->second.part) || is_of_another_stack);
    });
    if (candidates.empty()) return;

    const Counter best =
        std::ranges::max(candidates, {}, [&](const Counter& each) { return response_of(pass, {each}).kind; });
    const Response response = response_of(pass, {best});
    Claim claim = judge_amount(claim_on(trial, ClaimKind::kProxy), response, kOfDevices);
    const std::string name = is_free_running ? fmt::format("free-running unit {}", best.unit.unit) : "read requests";
    if (response.follows()) claim.reason = name + (claim.reason.empty() ? "" : ": ") + claim.reason;
    claim.is_mended = claim.verdict == Verdict::kRefuted;
    add(claim);
  }

  void judge_mmio_reads(const Trial& trial, const StackId& stack) {
    has_tried_dma_reads_ = true;
    if (!trial.passes.front().front().counts.contains(whole(stack, kMmioRead))) return;
    const Response response = response_of(trial.passes.front(), {whole(stack, kMmioRead)});
    Claim claim = claim_on(trial, ClaimKind::kMmioRead);
    if (!response.follows() && !response.is_silent())
      return add(decided(claim, Verdict::kNotTestable, kTooMuchTraffic));
    claim.counted_bytes = std::max(response.ratio, 0.0) * claim.expected_bytes.value();
    claim.is_mended = response.follows();
    has_seen_mmio_repeat_ = has_seen_mmio_repeat_ || response.follows();
    found_.proofs.mmio_reads_repeat_dma_reads = has_seen_mmio_repeat_;
    add(response.follows() ? decided(claim, Verdict::kRefuted, "it repeats DMA reads, and is withheld")
                           : decided(claim, Verdict::kProved, "it does not repeat DMA reads"));
  }

  void judge_memory(const Trial& trial) {
    const auto judge_figure = [&](ClaimKind kind, HostFigure figure) {
      Claim claim = claim_on(trial, kind);
      if (!trial.passes.empty()) {
        const Counter counter{Counter::Kind::kHost, {{trial.socket, 0}, 0}, 0, figure};
        claim = judge_amount(claim, response_of(trial.passes.front(), {counter}), kOfMemory);
      }
      note(claim, figure, refuted_host_figures_, found_.proofs.wrong_host_figures);
      add(claim);
    };
    if (trial.kind == LoadKind::kRemoteMemory) return judge_figure(ClaimKind::kUpi, kUpiSent);
    judge_figure(ClaimKind::kDramRead, kDramRead);
    judge_figure(ClaimKind::kDramWrite, kDramWrite);
  }

  void name_what_no_load_tested() {
    if (machine_.stacks.empty()) {
      add({.kind = ClaimKind::kPlace,
           .subject = "every port",
           .reason = machine_.why_no_counters ? machine_.why_no_counters->cause : "there are no counters"});
    } else if (!has_tried_dma_reads_) {
      add({.kind = ClaimKind::kMmioRead,
           .subject = "DMA reads",
           .reason = "they need a GPU, an RDMA card, or a folder for --scratch"});
    }
  }

  // A proof undoes what an earlier run has refuted, but not what this one has.
  template <typename Key>
  static void note(const Claim& claim, const Key& key, std::set<Key>& refuted_now, std::set<Key>& withheld) {
    if (claim.verdict == Verdict::kRefuted) refuted_now.insert(*withheld.insert(key).first);
    if (claim.verdict == Verdict::kProved && !refuted_now.contains(key)) withheld.erase(key);
  }

  void note_stack(const StackId& stack) {
    const Claim& claim = found_.claims.back();
    if (claim.verdict == Verdict::kRefuted) refuted_stacks_.insert(stack);
    if (claim.verdict == Verdict::kProved) proved_stacks_.insert(stack);
  }

  // The stacks of a CPU are of one design. So if those that counted a load all counted it wrongly, the others would
  // too. A load that none counted speaks only against its own stack, and only if that has counted no other.
  void withhold_stacks() {
    std::erase_if(proved_stacks_, [&](const StackId& stack) { return refuted_stacks_.contains(stack); });
    const bool all_are_wrong = !refuted_stacks_.empty() &&
                               std::ranges::all_of(found_.proofs.places,
                                                   [&](const auto& place) {
                                                     return refuted_stacks_.contains(place.second.stack) ||
                                                            found_.proofs.wrong_stacks.contains(place.second.stack);
                                                   }) &&
                               proved_stacks_.empty();
    // A stack that has counted no load was withheld for the others' sake, and is released once one of them is proved.
    const bool is_disproved = refuted_stacks_.empty() && std::ranges::any_of(proved_stacks_, [&](const StackId& stack) {
                                return machine_.proofs.wrong_stacks.contains(stack);
                              });
    for (const Stack& stack : machine_.stacks) {
      const bool has_counted_a_load =
          std::ranges::any_of(found_.proofs.places, [&](const auto& place) { return place.second.stack == stack.id; });
      if (all_are_wrong || refuted_stacks_.contains(stack.id) ||
          (silent_stacks_.contains(stack.id) && !has_counted_a_load)) {
        found_.proofs.wrong_stacks.insert(stack.id);
      } else if (proved_stacks_.contains(stack.id) || (is_disproved && !has_counted_a_load)) {
        found_.proofs.wrong_stacks.erase(stack.id);
      }
    }
  }

  void add(Claim claim) { found_.claims.push_back(std::move(claim)); }

  const Machine& machine_;
  Findings found_;
  std::set<StackId> proved_stacks_;
  std::set<StackId> refuted_stacks_;
  std::set<StackId> silent_stacks_;
  std::set<pci::Address> refuted_own_counts_;
  std::set<HostFigure> refuted_host_figures_;
  bool has_tried_dma_reads_ = false;
  bool has_seen_mmio_repeat_ = false;
};

}  // namespace

bool Findings::has_unmended_claim() const {
  return std::ranges::any_of(claims,
                             [](const Claim& claim) { return claim.verdict == Verdict::kRefuted && !claim.is_mended; });
}

Findings judge(const Machine& machine, const std::vector<Trial>& trials) { return Judge(machine).judge(trials); }

}  // namespace pciemon::verify
