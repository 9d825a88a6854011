#include "run/causes.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "host/text.h"
#include "run/remarks.h"

namespace pciemon::run {
namespace {

using analysis::Hop;
using analysis::Path;
using analysis::PathDevice;

// A port takes part in the run if it reaches this rate, and this share of the busiest port's high rate.
constexpr double kLeastWorkingBytesPerSecond = 5e6;
constexpr double kWorkingShareOfBusiest = 0.05;
// It is idle in a step below this share of its own high rate.
constexpr double kIdleShareOfHighRate = 0.05;

// A link limits a run if it is full for this much of its port's working time, and of the whole run.
constexpr double kFullShareOfWorkingTime = 0.4;
constexpr double kFullShareOfRun = 0.1;
// A rate further above the line rate shows that the link has sped up since it was read.
constexpr double kMostOfLineRate = 1.1;
constexpr double kLeastOversubscription = 1.1;

// One miss for each page is inherent in strict mode (Rubin et al., "Fast & Safe IO Memory Protection", SOSP 2024).
constexpr double kMostWalkReadsPerPage = 1.5;
constexpr double kHarmlessRemoteShare = 0.05;
constexpr double kMostRemoteShare = 0.2;
constexpr double kMostDramShare = 0.7;

std::string rate_text(double bytes_per_second) { return fmt::format("{:.0f} MB/s", bytes_per_second / 1e6); }
std::string share_text(double share) { return fmt::format("{:.0f} %", 100 * share); }

// The names of those with a device that a job could be waiting for.
std::vector<std::string> ports_without_figures(const Timeline& run, const Totals& totals,
                                               const analysis::Filter& filter) {
  const auto matters = [](const PathDevice& device) {
    return device.device_class != to_string(pci::DeviceClass::kOther);
  };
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

Series busier_own_series(const Timeline& run, const std::vector<std::string>& addresses) {
  return busier_of({own_series(run, addresses, kToDevice), own_series(run, addresses, kFromDevice)});
}

struct WorkingPort {
  const Path& path;
  bool has_figure;  // otherwise the rate is that of those devices that count themselves, and may be far too low
  Series rate;      // of the busier direction
  Steps working;
};

// The ports of one stack or socket that worked with room to spare on their links.
struct Suspects {
  std::vector<std::string> names;
  std::set<std::string> iommu_modes;
  Steps working;
};

class Explainer {
 public:
  Explainer(const Timeline& run, const analysis::Filter& filter)
      : run_(run),
        totals_(totals_of(run.paths, run.sum, filter)),
        unseen_ports_(ports_without_figures(run, totals_, filter)) {}

  Explanation explain() && {
    const std::vector<WorkingPort> working = find_working_ports();
    for (const WorkingPort& port : working) {
      if (!is_held_by_a_link(port)) suspect_the_host(port);
    }
    for (const auto& [stack, suspects] : by_stack_) look_at_iommu(stack, suspects);
    for (const auto& [socket, suspects] : by_socket_) look_at_socket(socket, suspects);
    look_for_pauses(working);
    look_for_idle_peers();
    for (const std::string& text : remarks_on_faults(run_, totals_, explained_faults_)) remark(text);
    for (const std::string& text : remarks_on_figures(run_, totals_)) remark(text);
    if (!unseen_ports_.empty()) unmeasured_.insert("the traffic of " + names_text(unseen_ports_));
    if (!unmeasured_.empty()) remark("Not measured: " + join({unmeasured_.begin(), unmeasured_.end()}, "; ") + ".");
    std::ranges::stable_sort(found_.causes, {}, &Cause::kind);
    return std::move(found_);
  }

 private:
  [[nodiscard]] Series rate_of(const PortTotals& port) const {
    if (!port.figure.has_figure()) return busier_own_series(run_, port.path.names.devices);
    return busier_of({figure_of(run_, port.path.port(), kToDevice), figure_of(run_, port.path.port(), kFromDevice)});
  }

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

  [[nodiscard]] bool is_often(const Steps& full, const WorkingPort& port) const {
    return run_.seconds_of(full) >=
           std::max(kFullShareOfWorkingTime * run_.seconds_of(port.working), kFullShareOfRun * run_.seconds());
  }

  [[nodiscard]] Series rate_of(const WorkingPort& port, const Hop& hop) const {
    return hop.carries_all ? port.rate : busier_own_series(run_, hop.devices);
  }

  // Such a card would be no faster on a root port of its own.
  [[nodiscard]] bool is_filled_by_one_card(const WorkingPort& port, const Hop& uplink) const {
    return std::ranges::any_of(port.path.hops, [&](const Hop& card) {
      if (card.depth <= uplink.depth || card.oversubscription || !card.line_rate || card.line_rate != uplink.line_rate)
        return false;
      const Series rate = rate_of(port, card);
      return is_often(
          run_.steps_where([&](std::size_t step) { return rate[step] > kSaturatedShare * *card.line_rate; }), port);
    });
  }

  // Returns whether the hop was full, be it degraded, an uplink, or as fast as it can be.
  bool look_at_hop(const WorkingPort& port, const Hop& hop) {
    const Series rate = rate_of(port, hop);
    if (!high_rate_of(rate)) unmeasured_.insert("each card's share of the traffic of " + port.path.name());
    const auto hop_at = [&](std::size_t step) -> const Hop& {
      const std::vector<Hop>& hops = path_at(run_.histories.at(port.path.port()), step).hops;
      const auto then = std::ranges::find(hops, hop.address, &Hop::address);
      return then != hops.end() ? *then : hop;
    };
    const Steps full = run_.steps_where([&](std::size_t step) {
      const auto line_rate = hop_at(step).line_rate;
      return line_rate > 0 && rate[step] > kSaturatedShare * *line_rate && rate[step] < kMostOfLineRate * *line_rate;
    });
    if (!is_often(full, port)) return false;

    const Steps degraded = run_.steps_where(
        [&](std::size_t step) { return full[step] && hop_at(step).line_rate < hop_at(step).expected_line_rate; });
    const Steps& held = is_often(degraded, port) ? degraded : full;
    const Hop& then = hop_at(static_cast<std::size_t>(std::find(held.begin(), held.end(), true) - held.begin()));
    const std::string evidence =
        fmt::format("For {} of the run it carried {}, and its {} is {}.",
                    share_text(run_.seconds_of(held) / run_.seconds()), rate_text(mean_of(run_, rate, held).value()),
                    then.ceiling ? "ceiling" : "line rate", rate_text(then.ceiling.value_or(then.line_rate.value())));
    if (is_often(degraded, port)) {
      add({CauseKind::kDegradedLink, hop.address,
           fmt::format("A degraded link limits {}: it runs at {}, and should run at {}. {}", hop.label, then.mode,
                       then.expected_mode, evidence),
           "Check how the slot is wired and set up, and reseat the card, riser or cable."});
      explained_faults_.insert(hop.label);
    } else if (then.oversubscription > kLeastOversubscription && !is_filled_by_one_card(port, then)) {
      add({CauseKind::kSwitchUplink, hop.address,
           fmt::format("The uplink of {} is the limit: its devices can demand {:.1f} times what {} carries. {}",
                       hop.label, *then.oversubscription, then.mode, evidence),
           "If several of them work at once, move some of that work to other root ports."});
    } else {
      remark(fmt::format("The link of {} is healthy and full. {}", hop.label, evidence));
    }
    return true;
  }

  bool is_held_by_a_link(const WorkingPort& port) {
    const Path& path = port.path;
    bool is_held = false;
    for (const Hop& hop : path.hops) is_held = look_at_hop(port, hop) || is_held;
    if (is_held || !(path.wire_speed > 0)) return is_held;
    const Steps full =
        run_.steps_where([&](std::size_t step) { return port.rate[step] > kSaturatedShare * *path.wire_speed; });
    if (!is_often(full, port)) return false;
    remark(fmt::format("{} moved {}, and its cables carry {}.", path.name(),
                       rate_text(mean_of(run_, port.rate, full).value()), rate_text(*path.wire_speed)));
    return true;
  }

  void suspect_the_host(const WorkingPort& port) {
    const Path& path = port.path;
    if (!path.names.socket) {
      unmeasured_.insert("the host's side of the path");
      return;
    }
    for (Suspects* suspects : {&by_stack_[path.stack], &by_socket_[socket_place(*path.names.socket)]}) {
      suspects->names.push_back(path.name());
      for (const PathDevice& device : path.devices) suspects->iommu_modes.insert(device.iommu_mode);
      suspects->working.resize(run_.steps());
      suspects->working =
          run_.steps_where([&](std::size_t step) { return suspects->working[step] || port.working[step]; });
    }
  }

  void look_at_iommu(const std::string& stack, const Suspects& suspects) {
    // The IOMMU is counted from a moment after the start, so its DMA is that of the steps in which it has a figure.
    const auto walks = run_.series.find(host_series({stack, kIommuWalkReads}));
    const Step counted = sum_of(run_, run_.steps_where([&](std::size_t step) {
      return suspects.working[step] && walks != run_.series.end() && walks->second[step] >= 0;
    }));
    const StackFigures figures =
        figures_of_stack(host_rates_of(counted), stack, dma_of_stack(run_.paths, counted, stack));
    if (!figures.walk_reads_per_page) unmeasured_.insert("the IOMMU");
    if (!(figures.walk_reads_per_page > kMostWalkReadsPerPage)) return;
    const bool is_strict = suspects.iommu_modes.contains("strict");
    add({CauseKind::kIommu, stack,
         fmt::format("IOMMU misses slow {}: each 4 KiB of DMA on {} took {}{:.1f} page-walk reads, and more than {} "
                     "costs throughput. Their measured links had room.",
                     names_text(suspects.names), stack,
                     figures.misses_per_page ? fmt::format("{:.1f} misses and ", *figures.misses_per_page) : "",
                     *figures.walk_reads_per_page, kMostWalkReadsPerPage),
         fmt::format("Use huge pages and buffers that stay mapped, or boot with {} if your security policy allows it.",
                     is_strict ? "iommu.strict=0" : "iommu=pt")});
  }

  void look_at_socket(const std::string& socket, const Suspects& suspects) {
    const SocketFigures figures = figures_of_socket(host_rates_of(sum_of(run_, suspects.working)), socket);
    const std::string names = names_text(suspects.names);
    if (!figures.remote_share) unmeasured_.insert("I/O to another socket's memory");
    if (!figures.dram_share) unmeasured_.insert("memory bandwidth");
    if (figures.remote_share > kMostRemoteShare) {
      add({CauseKind::kWrongSocket, socket,
           fmt::format("Devices on {} are used from the wrong socket: while {} worked, {} of that socket's I/O went to "
                       "another socket's memory. Their measured links had room.",
                       socket, names, share_text(*figures.remote_share)),
           fmt::format("Run the job, and keep its buffers, on {}: see numactl --cpunodebind and --membind.", socket)});
    } else if (figures.remote_share > kHarmlessRemoteShare) {
      remark(fmt::format("{} of the I/O of {} went to another socket's memory.", share_text(*figures.remote_share),
                         socket));
    }
    if (figures.dram_share > kMostDramShare) {
      add({CauseKind::kMemoryBandwidth, socket,
           fmt::format(
               "Memory bandwidth probably limits {}: meanwhile {} moved {} of DRAM, which is {} of what its "
               "channels carry at best. Their measured links had room. Memory latency, which would prove it, is "
               "not measured.",
               names, socket, rate_text(*figures.dram_read + *figures.dram_write), share_text(*figures.dram_share)),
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
    for (const WorkingPort& port : working) {
      const Steps idle =
          run_.steps_where([&](std::size_t step) { return port.rate[step] >= 0 && !port.working[step]; });
      const double idle_share = run_.seconds_of(idle) / run_.seconds();
      if (idle_share <= 0.5 || !port.has_figure) continue;
      add({CauseKind::kIdle, port.path.port(),
           fmt::format("{} was idle for {} of the run, and moved {} while it worked.", port.path.name(),
                       share_text(idle_share), rate_text(mean_of(run_, port.rate, port.working).value())),
           "The program does not keep it busy. Select a pause in the timeline of 'pciemon report --html' to see what "
           "ran."});
      explained_idleness_.insert(port.path.port());
    }
  }

  // A device without work is no surprise, unless at least two, and at least half, of its model have some.
  void look_for_idle_peers() {
    struct Peer {
      const PathDevice* device;
      double high;
    };
    // The functions of one card are one peer: its second network port often has no cable.
    const auto card_of = [](const PathDevice& device) { return device.address.substr(0, device.address.rfind('.')); };
    std::map<std::string, std::vector<Peer>> by_model;
    for (const PortTotals& port : totals_.ports) {
      if (explained_idleness_.contains(port.path.port())) continue;
      for (const PathDevice& device : port.path.devices) {
        const auto high =
            high_rate_of(port.path.devices.size() == 1 ? rate_of(port) : busier_own_series(run_, {device.address}));
        if (!high || device.model.empty()) continue;
        std::vector<Peer>& peers = by_model[device.model];
        if (!peers.empty() && card_of(*peers.back().device) == card_of(device)) {
          peers.back().high = std::max(peers.back().high, *high);
        } else {
          peers.push_back({&device, *high});
        }
      }
    }
    for (const auto& entry : by_model) {
      const std::vector<Peer>& peers = entry.second;
      const double best = std::ranges::max(peers, {}, &Peer::high).high;
      const auto is_idle = [&](const Peer& peer) { return peer.high < kIdleShareOfHighRate * best; };
      const auto at_work = std::ssize(peers) - std::ranges::count_if(peers, is_idle);
      if (best < kLeastWorkingBytesPerSecond || at_work < 2 || 2 * at_work < std::ssize(peers)) continue;
      for (const Peer& peer : peers) {
        if (!is_idle(peer)) continue;
        add({CauseKind::kIdle, peer.device->address,
             fmt::format(
                 "{} was idle most of the time: it reached {}, while {} others of its model worked at up to {}.",
                 peer.device->name, rate_text(peer.high), at_work, rate_text(best)),
             "If the job should use it, check the job's list of devices."});
      }
    }
  }

  void add(Cause cause) { found_.causes.push_back(std::move(cause)); }
  void remark(std::string text) { found_.remarks.push_back(std::move(text)); }

  const Timeline& run_;
  Totals totals_;
  std::vector<std::string> unseen_ports_;
  std::map<std::string, Suspects> by_stack_;
  std::map<std::string, Suspects> by_socket_;
  std::set<std::string> unmeasured_;
  std::set<std::string> explained_faults_;
  std::set<std::string> explained_idleness_;
  Explanation found_;
};

}  // namespace

std::string_view to_string(CauseKind kind) {
  constexpr std::array<std::string_view, 6> kNames{"degraded_link", "switch_uplink",    "iommu",
                                                   "wrong_socket",  "memory_bandwidth", "idle"};
  return kNames.at(static_cast<std::size_t>(kind));
}

Explanation explain(const Timeline& run, const analysis::Filter& filter) {
  if (run.steps() == 0) return {};
  return Explainer(run, filter).explain();
}

}  // namespace pciemon::run
