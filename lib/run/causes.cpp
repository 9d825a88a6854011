#include "run/causes.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "host/text.h"
#include "run/peer_causes.h"
#include "run/remarks.h"

namespace pciemon::run {
namespace {

using analysis::Hop;
using analysis::Path;
using analysis::PathDevice;

// A port takes part in the run if it reaches this share of the busiest port's high rate.
constexpr double kWorkingShareOfBusiest = 0.05;

// Ports carry the run's main traffic if together they have this share of its bytes.
constexpr double kMainShare = 1.0 / 3;
// A link limits a run if it is full for this much of its port's working time, and of the whole run.
constexpr double kFullShareOfWorkingTime = 0.4;
constexpr double kFullShareOfRun = 0.1;
// Links that were known to be full carried 84 to 88 % of their line rate. Below that, the host may be the limit too.
constexpr double kSurelyFullShare = 0.83;
// A rate further above the line rate shows that the link has sped up since it was read.
constexpr double kMostOfLineRate = 1.1;
constexpr double kLeastOversubscription = 1.1;

// One miss for each page is inherent in strict mode. Hosts that lost no throughput had up to 1.4, and one that lost 60
// % had 1.63. Walk reads tell nothing: healthy Ice Lakes take 4.5 to 6.7. docs/commands.md has the sources.
constexpr double kMostMissesPerPage = 1.5;
constexpr double kHarmlessRemoteShare = 0.05;
constexpr double kMostRemoteShare = 0.2;
// Intel MLC, which saturates the memory, reaches 58 to 71 % of what the modules' speed allows.
constexpr double kMostDramShare = 0.55;

std::string share_text(double share) { return fmt::format("{:.0f} %", 100 * share); }

// The names of those with a device that a job could be waiting for.
std::vector<std::string> ports_without_figures(const Timeline& run, const Totals& totals,
                                               const analysis::Filter& filter) {
  const auto matters = [](const PathDevice& device) { return !device.is_of_class(pci::DeviceClass::kOther); };
  std::vector<std::string> names;
  for (const auto& entry : run.paths) {
    const Path& path = entry.second;
    const auto is_its_figure = [&](const PortTotals& port) {
      return port.path.port() == path.port() && port.figure.has_figure();
    };
    if (std::ranges::none_of(totals.ports, is_its_figure) && filter.matches(path.names) &&
        std::ranges::any_of(path.devices, matters)) {
      names.push_back(path.name());
    }
  }
  return names;
}

struct WorkingPort {
  const Path& path;
  bool has_figure;  // otherwise the rate is that of those devices that count themselves, and may be far too low
  Series rate;      // of the busier direction
  StepMask working;
};

// The ports of one stack or socket that worked, and that no link surely held back.
struct Suspects {
  std::vector<std::string> names;
  std::set<std::string> iommu_modes;
  StepMask working;
  bool all_had_room = true;
  std::string socket;

  [[nodiscard]] std::string_view about_links() const {
    return all_had_room ? "Their measured links had room."
                        : "A link or cable was nearly full too, and may be the limit.";
  }
};

enum class Room { kSome, kLittle, kNone };

// The first of each kind and remedy speaks for the others.
std::vector<Cause> merged(const std::vector<Cause>& causes) {
  std::vector<Cause> distinct;
  for (const Cause& cause : causes) {
    const auto is_alike = [&](const Cause& other) { return other.kind == cause.kind && other.remedy == cause.remedy; };
    if (std::ranges::any_of(distinct, is_alike)) continue;
    Cause& first = distinct.emplace_back(cause);
    std::vector<std::string> others;
    for (const Cause& other : causes) {
      if (&other == &cause || !is_alike(other)) continue;
      first.other_places.push_back(other.place);
      others.push_back(other.subject.empty() ? other.place : other.subject);
    }
    if (!others.empty())
      first.evidence += fmt::format(" {} {} the same problem.", names_text(others), others.size() > 1 ? "have" : "has");
  }
  return distinct;
}

class Explainer {
 public:
  Explainer(const Timeline& run, const analysis::Filter& filter)
      : run_(run),
        totals_(totals_of(run.paths, run.sum, filter)),
        unseen_ports_(ports_without_figures(run, totals_, filter)) {}

  Explanation explain() && {
    const std::vector<WorkingPort> working = find_working_ports();
    for (const WorkingPort& port : working) {
      if (const Room room = room_of(port); room != Room::kNone) suspect_the_host(port, room);
    }
    for (const auto& [stack, suspects] : by_stack_) {
      look_at_iommu(stack, suspects);
      look_at_remote_dma(stack, suspects);
    }
    for (const auto& [socket, suspects] : by_socket_) look_at_socket(socket, suspects);
    look_for_pauses(working);
    const Explanation among_peers = compare_with_peers(run_, totals_);
    for (const Cause& cause : among_peers.causes) {
      // That a starved GPU pauses is no second finding, and nor is it that a card behind a degraded link is slow.
      const bool is_alone = !cause.port.empty() && !run_.paths.at(cause.port).has_switch();
      std::erase_if(found_.causes, [&](const Cause& other) {
        return is_alone && other.kind == CauseKind::kIdle && other.place == cause.port;
      });
      if (cause.kind != CauseKind::kSlowCard || !behind_degraded_links_.contains(cause.place)) add(cause);
    }
    for (const std::string& text : among_peers.remarks) remark(text);
    for (const std::string& text : remarks_on_faults(run_, totals_, explained_faults_)) remark(text);
    for (const std::string& text : remarks_on_figures(run_, totals_)) remark(text);
    if (!unseen_ports_.empty()) unmeasured_.insert("the traffic of " + names_text(unseen_ports_));
    if (!unmeasured_.empty()) remark("Not measured: " + join({unmeasured_.begin(), unmeasured_.end()}, "; ") + ".");
    std::ranges::stable_sort(found_.causes, {}, &Cause::kind);
    found_.causes = merged(found_.causes);
    return std::move(found_);
  }

 private:
  [[nodiscard]] Series rate_of(const PortTotals& port) const { return busier_of(traffic_of(run_, port.path)); }

  // The busiest come first.
  [[nodiscard]] std::vector<WorkingPort> find_working_ports() const {
    std::multimap<double, const PortTotals*, std::greater<>> by_high_rate;
    for (const PortTotals& port : totals_.ports) by_high_rate.emplace(high_rate_of(rate_of(port)).value_or(0), &port);
    std::vector<WorkingPort> working;
    for (const auto& [high, port] : by_high_rate) {
      if (high < std::max(kLeastWorkingBytesPerSecond, kWorkingShareOfBusiest * by_high_rate.begin()->first)) break;
      WorkingPort& added = working.emplace_back(WorkingPort{port->path, port->figure.has_figure(), rate_of(*port), {}});
      const double least = kIdleShareOfHighRate * high;
      added.working = run_.steps_where([&](std::size_t step) { return added.rate[step] >= least; });
    }
    return working;
  }

  [[nodiscard]] bool is_often(const StepMask& full, const WorkingPort& port) const {
    return run_.seconds_of(full) >=
           std::max(kFullShareOfWorkingTime * run_.seconds_of(port.working), kFullShareOfRun * run_.seconds());
  }

  // Such a card would be no faster on a root port of its own.
  [[nodiscard]] bool is_filled_by_one_card(const WorkingPort& port, const Hop& uplink) const {
    return std::ranges::any_of(port.path.hops, [&](const Hop& card) {
      if (card.depth <= uplink.depth || card.oversubscription || !card.line_rate || card.line_rate != uplink.line_rate)
        return false;
      const Series rate = busier_of(traffic_of(run_, port.path, card));
      return is_often(run_.steps_where([&](std::size_t step) { return is_saturated(rate[step] / *card.line_rate); }),
                      port);
    });
  }

  // A hop may be full because it is degraded, is an uplink, or is as fast as it can be.
  Room look_at_hop(const WorkingPort& port, const Hop& hop) {
    const Series rate = busier_of(traffic_of(run_, port.path, hop));
    if (!high_rate_of(rate)) unmeasured_.insert("each card's share of the traffic of " + port.path.name());
    const auto hop_at = [&](std::size_t step) -> const Hop& {
      const std::vector<Hop>& hops = path_at(run_.histories.at(port.path.port()), step).hops;
      const auto then = std::ranges::find(hops, hop.address, &Hop::address);
      return then != hops.end() ? *then : hop;
    };
    const StepMask full = run_.steps_where([&](std::size_t step) {
      const auto line_rate = hop_at(step).line_rate;
      return line_rate > 0 && is_saturated(rate[step] / *line_rate) && rate[step] < kMostOfLineRate * *line_rate;
    });
    if (!is_often(full, port)) return Room::kSome;

    const StepMask degraded = run_.steps_where(
        [&](std::size_t step) { return full[step] && hop_at(step).line_rate < hop_at(step).expected_line_rate; });
    const StepMask& held = is_often(degraded, port) ? degraded : full;
    const Hop& then = hop_at(static_cast<std::size_t>(std::find(held.begin(), held.end(), true) - held.begin()));
    const double carried = mean_of(run_, rate, held).value();
    const bool is_of_payload = carried <= then.ceiling;  // a GPU's own count has the headers too
    const std::string evidence = fmt::format("For {} of the run it carried {}, and its {} is {}.",
                                             share_text(run_.seconds_of(held) / run_.seconds()), rate_text(carried),
                                             is_of_payload ? "ceiling" : "line rate",
                                             rate_text(is_of_payload ? *then.ceiling : then.line_rate.value()));
    if (is_often(degraded, port)) {
      add({CauseKind::kDegradedLink, hop.address,
           fmt::format("A degraded link limits {}: it runs at {}, and should run at {}. {}", hop.label, then.mode,
                       then.expected_mode, evidence),
           "Check how the slot is wired and set up, and reseat the card, riser or cable.", hop.label});
      explained_faults_.insert(hop.label);
      behind_degraded_links_.insert(hop.devices.begin(), hop.devices.end());
    } else if (then.oversubscription > kLeastOversubscription && !is_filled_by_one_card(port, then)) {
      add({CauseKind::kSwitchUplink, hop.address,
           fmt::format("The uplink of {} is the limit: its devices can demand {:.1f} times what {} carries. {}",
                       hop.label, *then.oversubscription, then.mode, evidence),
           "If several of them work at once, move some of that work to other root ports.", hop.label});
    } else {
      remark(fmt::format("The link of {} is healthy and full. {}", hop.label, evidence));
    }
    return carried > kSurelyFullShare * then.line_rate.value() ? Room::kNone : Room::kLittle;
  }

  Room room_of(const WorkingPort& port) {
    const Path& path = port.path;
    Room room = Room::kSome;
    for (const Hop& hop : path.hops) room = std::max(room, look_at_hop(port, hop));
    if (room == Room::kNone || !(path.wire_speed > 0)) return room;
    const StepMask full =
        run_.steps_where([&](std::size_t step) { return is_saturated(port.rate[step] / *path.wire_speed); });
    if (!is_often(full, port)) return room;
    const double rate = mean_of(run_, port.rate, full).value();
    remark(fmt::format("{} moved {}, and its cables carry {}.", path.name(), rate_text(rate),
                       rate_text(*path.wire_speed)));
    return rate > kSurelyFullShare * *path.wire_speed ? Room::kNone : Room::kLittle;
  }

  void suspect_the_host(const WorkingPort& port, Room room) {
    const Path& path = port.path;
    if (!path.names.socket) {
      unmeasured_.insert("the host's side of the path");
      return;
    }
    const std::string socket = socket_place(*path.names.socket);
    if (path.stack.empty()) sockets_without_remote_dma_.insert(socket);
    for (Suspects* suspects : {&by_stack_[path.stack], &by_socket_[socket]}) {
      suspects->names.push_back(path.name());
      suspects->socket = socket;
      suspects->all_had_room = suspects->all_had_room && room == Room::kSome;
      for (const PathDevice& device : path.devices) suspects->iommu_modes.insert(device.iommu_mode);
      suspects->working.resize(run_.steps());
      suspects->working =
          run_.steps_where([&](std::size_t step) { return suspects->working[step] || port.working[step]; });
    }
  }

  // Details are counted from a moment after the start, so their DMA is that of the steps in which they have a figure.
  [[nodiscard]] StackFigures figures_while_counted(const std::string& stack, const Suspects& suspects,
                                                   HostFigure detail) const {
    const Series series = run_.of({SeriesKind::kHost, stack, detail});
    const Step counted =
        sum_of(run_, run_.steps_where([&](std::size_t step) { return suspects.working[step] && series[step] >= 0; }));
    return figures_of_stack(counted.host_rates(), stack, dma_of_stack(run_.paths, counted, stack));
  }

  void look_at_iommu(const std::string& stack, const Suspects& suspects) {
    // Its events count a little even while it is off.
    if (std::ranges::all_of(suspects.iommu_modes,
                            [](const std::string& mode) { return mode == "off" || mode == "passthrough"; }))
      return;
    const StackFigures figures = figures_while_counted(stack, suspects, kIommuMisses);
    if (!figures.misses_per_page) unmeasured_.insert("the IOMMU");
    if (!(figures.misses_per_page > kMostMissesPerPage)) return;
    const bool is_strict = suspects.iommu_modes.contains("strict");
    add({CauseKind::kIommu, stack,
         fmt::format(
             "IOMMU misses slow {}: each 4 KiB of DMA on {} took {:.1f} misses, and more than {} has cost others "
             "throughput. {}",
             names_text(suspects.names), stack, *figures.misses_per_page, kMostMissesPerPage, suspects.about_links()),
         fmt::format("Use huge pages and buffers that stay mapped, or boot with {} if your security policy allows it.",
                     is_strict ? "iommu.strict=0" : "iommu=pt")});
  }

  // `place` is the suspects' socket or stack.
  void weigh_remote_share(const std::string& place, double share, const Suspects& suspects) {
    const std::string& socket = suspects.socket;
    // On an idle link between the sockets, a copy that was wholly remote lost 1 to 6 %.
    const auto load = load_between_sockets(sum_of(run_, suspects.working).host_rates());
    if (share > kMostRemoteShare && is_saturated(load)) {
      add({CauseKind::kWrongSocket, socket,
           fmt::format("Devices on {} are used from the wrong socket: while {} worked, {} of {} went to "
                       "another socket's memory, and the links between the sockets were {} full. {}",
                       socket, names_text(suspects.names), share_text(share),
                       place == socket ? "that socket's I/O" : "the DMA of " + place, share_text(*load),
                       suspects.about_links()),
           fmt::format("Run the job, and keep its buffers, on {}: see numactl --cpunodebind and --membind.", socket),
           place == socket ? "" : names_text(suspects.names)});
    } else if (share > kHarmlessRemoteShare) {
      remark(fmt::format("{} of the I/O of {} went to another socket's memory. {}", share_text(share), place,
                         load ? fmt::format("The links between the sockets were {} full.", share_text(*load))
                              : "The load of the links between the sockets was not measured."));
    }
  }

  void look_at_remote_dma(const std::string& stack, const Suspects& suspects) {
    if (const auto share = figures_while_counted(stack, suspects, kRemoteDma).remote_share) {
      weigh_remote_share(stack, *share, suspects);
    } else {
      sockets_without_remote_dma_.insert(suspects.socket);
    }
  }

  void look_at_socket(const std::string& socket, const Suspects& suspects) {
    const SocketFigures figures = figures_of_socket(sum_of(run_, suspects.working).host_rates(), socket);
    const std::string names = names_text(suspects.names);
    if (figures.remote_share) {
      weigh_remote_share(socket, *figures.remote_share, suspects);
    } else if (sockets_without_remote_dma_.contains(socket)) {
      unmeasured_.insert("I/O to another socket's memory");
    }
    if (!figures.dram_share) unmeasured_.insert("memory bandwidth");
    if (figures.dram_share > kMostDramShare) {
      add({CauseKind::kMemoryBandwidth, socket,
           fmt::format("Memory bandwidth probably limits {}: meanwhile {} moved {} of DRAM, which is {} of what its "
                       "channels carry at best. {} Memory latency, which would prove it, is not measured.",
                       names, socket, rate_text(*figures.dram_read + *figures.dram_write),
                       share_text(*figures.dram_share), suspects.about_links()),
           "Move other memory-bound work away, avoid copies, or populate more memory channels."});
    }
  }

  void look_for_pauses(const std::vector<WorkingPort>& working) {
    if (working.empty() && !totals_.ports.empty() && !unseen_ports_.empty()) {
      remark("The ports that were measured were idle most of the time.");
    } else if (working.empty() && !totals_.ports.empty()) {
      add({CauseKind::kIdle, "",
           fmt::format("Every port was idle most of the time: none stayed above {} for a twentieth of the run.",
                       rate_text(kLeastWorkingBytesPerSecond)),
           "The limit is in the program, and not in PCIe."});
    }
    const auto idle_share_of = [&](const WorkingPort& port) {
      return run_.seconds_of(run_.steps_where([&](std::size_t step) {
        return port.rate[step] >= 0 && !port.working[step];
      })) / run_.seconds();
    };
    const auto mean = [&](const WorkingPort& port) { return mean_of(run_, port.rate, run_.all_steps()).value_or(0); };
    double of_all = 0;
    double of_those_that_pause = 0;
    double of_the_busiest = 0;
    for (const WorkingPort& port : working) {
      of_all += mean(port);
      of_those_that_pause += idle_share_of(port) > 0.5 ? mean(port) : 0;
      of_the_busiest = std::max(of_the_busiest, mean(port));
    }
    for (const WorkingPort& port : working) {
      const double idle_share = idle_share_of(port);
      if (idle_share <= 0.5 || !port.has_figure) continue;
      const std::string evidence =
          fmt::format("{} was idle for {} of the run, and moved {} while it worked.", port.path.name(),
                      share_text(idle_share), rate_text(mean_of(run_, port.rate, port.working).value()));
      if (of_those_that_pause < kMainShare * of_all || mean(port) < kMainShare * of_the_busiest) {
        remark(evidence + " It carried little of the run's traffic.");
        continue;
      }
      add({CauseKind::kIdle, port.path.port(), evidence,
           run_.samples.empty() ? "The program does not keep it busy. This recording has no samples of the CPUs, which "
                                  "would show what ran; 'record' takes them where perf is installed."
                                : "The program does not keep it busy. Select a pause in the timeline of 'pciemon "
                                  "report --html' to see what ran.",
           port.path.name()});
    }
  }

  void add(Cause cause) { found_.causes.push_back(std::move(cause)); }
  void remark(std::string text) { found_.remarks.push_back(std::move(text)); }

  const Timeline& run_;
  Totals totals_;
  std::vector<std::string> unseen_ports_;
  std::map<std::string, Suspects> by_stack_;
  std::map<std::string, Suspects> by_socket_;
  std::set<std::string> sockets_without_remote_dma_;
  std::set<std::string> unmeasured_;
  std::set<std::string> explained_faults_;
  std::set<std::string> behind_degraded_links_;
  Explanation found_;
};

}  // namespace

std::string_view to_string(CauseKind kind) {
  constexpr std::array<std::string_view, 9> kNames{"degraded_link", "switch_uplink",    "peer_through_cpu",
                                                   "starved_gpu",   "slow_card",        "iommu",
                                                   "wrong_socket",  "memory_bandwidth", "idle"};
  return kNames.at(static_cast<std::size_t>(kind));
}

Explanation explain(const Timeline& run, const analysis::Filter& filter) {
  if (run.steps() == 0) return {};
  return Explainer(run, filter).explain();
}

}  // namespace pciemon::run
