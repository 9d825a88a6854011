#include "fabric/source.h"

#include <fmt/format.h>

#include <algorithm>

#include "host/error.h"
#include "host/log.h"

namespace pciemon::fabric {
namespace {

// While a card's place is unconfirmed, a complex that seems empty may be the one that counts it. A BMC's port is left
// out, because no load can confirm it.
bool is_every_card_confirmed(const Machine& machine) {
  return std::ranges::all_of(machine.ports, [](const Port& port) {
    return !port.is_populated_root_port() || port.device_class() == pci::DeviceClass::kManagement ||
           (port.stack && port.trust == Trust::kConfirmed);
  });
}

}  // namespace

FabricSource::FabricSource(const FileTree& sysfs, perf::Perf& perf, const Clock& clock,
                           const sampling::Settings& settings)
    : sysfs_(sysfs), perf_(perf), clock_(clock) {
  if (!settings.events.empty()) log::warning("the configured events are not counted: they need a Xeon's uncore");
}

// The socket may have left after the survey saw it, and only one that has returned can be opened again.
void FabricSource::close_what_is_torn_down() {
  const auto is_dead = [](const auto& entry) { return entry.second.is_dead(); };
  if (std::ranges::none_of(counters_, is_dead)) return;
  try {
    const auto online = discover_fabric(sysfs_).cpu_of_socket;
    std::erase_if(counters_,
                  [&](const auto& entry) { return is_dead(entry) && online.contains(entry.first.die.socket); });
  } catch (const Error& error) {
    log::debug(error.what());  // the next survey asks again
  }
}

void FabricSource::open(const Machine& machine, const Stack& stack) {
  constexpr std::size_t kEventsOfAComplex = 4;
  try {
    perf_.reserve(kEventsOfAComplex * machine.stacks.size());
    counters_.try_emplace(stack.id, perf_, machine, stack, remote_dma_[stack.id], statistics_);
  } catch (const Error& error) {
    const auto is_of_its_socket = [&](const auto& failure) { return failure.first.die == stack.id.die; };
    const auto first = std::ranges::find_if(failures_, is_of_its_socket);
    failures_[stack.id] = first != failures_.end() ? first->second : error.problem();
    restart_.note_failure_to_open(error.problem());
  }
}

void FabricSource::adopt(const Machine& machine, sampling::ChannelAccounts& accounts) {
  machine_ = &machine;
  online_.clear();
  close_what_is_torn_down();
  std::erase_if(failures_, [&](const auto& failure) {
    return std::ranges::count(machine.stacks, failure.first, &Stack::id) == 0;
  });
  for (const Stack& stack : machine.stacks) {
    if (!counters_.contains(stack.id) && !failures_.contains(stack.id)) open(machine, stack);
    const auto counter = counters_.find(stack.id);
    if (counter == counters_.end()) continue;
    counter->second.assign(machine, stack, accounts[machine.ports[stack.ports.front()].id], clock_.now());
    online_.push_back(&counter->second);
  }
  count_details(details_);
  restart_.note_start();
}

void FabricSource::lend_counters(int socket) {
  std::vector<ComplexCounter*> lenders;
  std::vector<ComplexCounter*> borrowers;
  for (ComplexCounter* counter : online_) {
    if (counter->port().stack->die.socket == socket) (counter->is_unused() ? lenders : borrowers).push_back(counter);
  }
  std::ranges::stable_sort(borrowers, std::ranges::greater(),
                           [](const ComplexCounter* counter) { return counter->port().kind != PortKind::kChipset; });
  const bool may_lend = details_ && machine_->may_switch_counters && is_every_card_confirmed(*machine_);
  const std::size_t loans = may_lend ? std::min(lenders.size(), borrowers.size()) : 0;
  const TimePoint now = clock_.now();
  // Counters are given up before they are taken, so that the kernel never has to share them.
  using Role = ComplexCounter::Role;
  for (std::size_t i = 0; i < loans; ++i) lenders[i]->take_role(Role::kLender, now);
  for (std::size_t i = 0; i < borrowers.size(); ++i)
    borrowers[i]->take_role(i < loans ? Role::kBorrower : Role::kOwner, now);
  for (std::size_t i = loans; i < lenders.size(); ++i) lenders[i]->take_role(Role::kOwner, now);
}

void FabricSource::count_details(bool wanted) {
  details_ = wanted;
  for (const auto& entry : fabric_of(*machine_).cpu_of_socket) lend_counters(entry.first);
}

void FabricSource::collect() {
  for (ComplexCounter* counter : online_) counter->collect(clock_.now());
}

void FabricSource::sample(TimePoint now, sampling::SampleKind kind) {
  for (ComplexCounter* counter : online_) {
    if (kind != sampling::SampleKind::kSubSecond || counter->port().kind == PortKind::kRootPort) counter->sample(now);
  }
}

void FabricSource::report(TimePoint now, bool close_interval, Snapshot& snapshot) {
  auto& problems = snapshot.problems;
  for (const auto& entry : failures_) {
    if (std::ranges::count(problems, entry.second) == 0) problems.push_back(entry.second);
  }
  if (problems.empty() && online_.empty()) problems.push_back({.cause = "amd_df names no CPU that is online"});
  for (ComplexCounter* counter : online_) counter->report(now, close_interval, snapshot);
  snapshot.statistics = statistics_;
}

std::string FabricSource::describe_plan() const {
  std::string text;
  for (const ComplexCounter* counter : online_) {
    text += fmt::format("{} counts the DMA reads and writes of {} all the time\n",
                        to_string(counter->port().stack.value()), counter->port().id);
  }
  return text;
}

}  // namespace pciemon::fabric
