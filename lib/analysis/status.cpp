#include "analysis/status.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/link_faults.h"

namespace pciemon::analysis {
namespace {

constexpr double kQuietBytesPerSecond = 1e6;

DirectionValues rates_at(const std::map<std::string, DirectionValues>& rates, const std::string& address) {
  return rates.contains(address) ? rates.at(address) : DirectionValues{};
}

PerDirection<DirectionStatus> directions_of(const DirectionValues& rates, std::optional<double> limit,
                                            std::optional<double> capacity) {
  PerDirection<DirectionStatus> directions;
  for (const Direction direction : kDirections) {
    const auto share = utilization(rates.at(direction), limit, capacity);
    directions.at(direction) = {rates.at(direction), share, is_saturated(share)};
  }
  return directions;
}

std::string names_of(const Path& path, const Hop* below) {
  std::vector<std::string> names;
  for (const PathDevice& device : path.devices) {
    const bool is_below = below == nullptr || std::ranges::count(below->devices, device.address) > 0;
    if (is_below && !device.is_of_class(pci::DeviceClass::kOther)) names.push_back(device.name);
  }
  return names_text(names);
}

bool has_a_fault_at(const Path& path, const std::string& address) {
  return std::ranges::any_of(path.present_faults(),
                             [&](const Fault& fault) { return to_string(fault.address) == address; });
}

StatusRow describe_device(const PortRates& port, const PathDevice& device) {
  const Path& path = port.path;
  const Hop* link = path.last_hop_to(device);
  const DirectionValues rates = rates_at(port.devices, device.address);
  const auto limit = link == nullptr ? std::nullopt : link->carries_all ? path.limit : link->limit;
  StatusRow row{device.address, device.name, link != nullptr && path.has_switch() ? link->mode : ""};
  row.is_faulty = has_a_fault_at(path, device.address) || (link != nullptr && has_a_fault_at(path, link->address));
  const bool is_gpu = device.is_of_class(pci::DeviceClass::kGpu);
  row.directions = directions_of(rates, limit, limit);
  row.mark = device.counts_itself ? "own" : "no own count";
  row.notes = {device.counts_itself ? "own count"
               : is_gpu             ? "No figure: the GPU's own counters are not read"
                                    : "No figure: it has no count of its own"};

  if (path.devices_with_a_row().size() == 1 && path.source != FigureSource::kNone) {
    row.rank = StatusRow::kRepeats;
  } else if (!is_gpu && !row.is_faulty) {
    row.rank = is_busy(rates, kQuietBytesPerSecond) ? StatusRow::kBusy : StatusRow::kIdle;
  }
  return row;
}

std::vector<std::string> notes_on(const PortRates& port, const std::vector<PortRates>& all) {
  const Path& path = port.path;
  std::vector<std::string> notes;
  if (path.has_switch()) notes.emplace_back("Its cards share a switch");
  if (path.source == FigureSource::kOwnCounts) notes.emplace_back("own count");
  if (!path.why_no_figure.empty()) notes.push_back("No figure: " + path.why_no_figure);
  if (path.trust == Trust::kUnconfirmed) notes.emplace_back("unconfirmed");
  if (port.coverage && *port.coverage < 0.9)
    notes.push_back(fmt::format("Measured for {:.0f} % of the time", 100 * *port.coverage));

  std::vector<std::string> included;
  for (const PortRates& other : all) {
    if (path.source == FigureSource::kChannel && other.path.included_in == path.port())
      included.push_back(other.path.name());
  }
  if (!included.empty()) notes.push_back("It includes the bytes of " + names_text(included));
  if (path.included_in == kSomeUnattributedPort)
    notes.emplace_back("Its bytes are also in a row that is named after a stack");
  return notes;
}

PortStatus describe_port(const PortRates& port, const std::vector<PortRates>& all) {
  const Path& path = port.path;
  PortStatus status{{path.port(), path.name(), path.link},
                    path.names,
                    path.link_fault_texts(),
                    path.capacity,
                    path.source,
                    path.trust,
                    path.why_no_figure,
                    path.included_in,
                    port.coverage,
                    path.has_switch(),
                    names_of(path, nullptr)};
  status.mark = mark_of(path.source, path.trust);
  status.notes = notes_on(port, all);
  status.directions = directions_of(port.figure, path.limit, path.capacity);
  for (const Direction direction : kDirections)
    status.directions.at(direction).peer_bytes_per_second = port.peer.at(direction);
  for (const PathDevice* device : path.devices_with_a_row())
    status.device_rows.push_back(describe_device(port, *device));

  // A fault behind a switch is its card's, and not the uplink's.
  status.is_faulty =
      !status.faults.empty() && (!path.has_switch() || std::ranges::any_of(path.hops, [&](const Hop& hop) {
        return hop.carries_all && has_a_fault_at(path, hop.address);
      }));
  const bool is_on_chip = path.hops.empty() && (path.source == FigureSource::kChannel || path.devices.empty());
  if (is_on_chip && status.faults.empty() && !is_busy(port.figure, kQuietBytesPerSecond))
    status.rank = StatusRow::kIdle;
  return status;
}

struct Load {
  std::string name;
  Direction direction;
  DirectionStatus status;
};

// Every link counts, those of cards behind a switch too. A device without a link has only its rate to go by.
void rank_links(const std::vector<PortRates>& ports, Status& status) {
  std::vector<Load> loads;
  std::vector<std::string> idle;
  const auto add = [&](std::string name, const PerDirection<DirectionStatus>& ways) {
    const Direction busier =
        ways[kToDevice].bytes_per_second > ways[kFromDevice].bytes_per_second ? kToDevice : kFromDevice;
    if (ways.at(busier).bytes_per_second >= kQuietBytesPerSecond)
      loads.push_back({std::move(name), busier, ways.at(busier)});
  };
  for (const PortRates& port : ports) {
    const Path& path = port.path;
    if (!path.is_unattributed)
      add(path.has_switch() ? "the uplink of " + path.name() : path.name(),
          directions_of(port.figure, path.limit, path.capacity));
    for (const Hop& hop : path.hops) {
      const DirectionValues rates = hop.carries_all ? port.figure : rates_at(port.cards, hop.address);
      const std::string name = hop.carries_all ? path.name() : names_of(path, &hop);
      if (hop.limit) add(name, directions_of(rates, hop.limit, hop.limit));
      if (hop.busy_from && rates[kToDevice] && rates[kFromDevice] && !is_busy(rates, *hop.busy_from))
        idle.push_back(name);
    }
  }
  std::ranges::stable_sort(loads, std::greater(), [](const Load& load) {
    return std::pair(load.status.utilization, load.status.bytes_per_second);
  });

  constexpr std::size_t kBusiestLinks = 3;
  std::vector<std::string> busiest;
  for (const auto& [name, direction, load] : std::span(loads).first(std::min(loads.size(), kBusiestLinks))) {
    busiest.push_back(fmt::format("{}{} ({:.0f} MB/s {} it)", name,
                                  load.utilization ? fmt::format(" at {:.0f} %", 100 * *load.utilization) : "",
                                  load.bytes_per_second.value() / 1e6, direction == kToDevice ? "to" : "from"));
  }
  status.busiest = join(busiest, "; ");
  status.idle = names_text(idle);
}

// A port whose only device has vanished is an empty slot now, or is gone itself.
void add_missing_device(const Fault& fault, std::vector<PortStatus>& ports) {
  auto port = std::ranges::find(ports, fault.port, &PortStatus::address);
  if (port == ports.end())
    port = ports.insert(ports.end(), {StatusRow{fault.port, fault.problem.object, "missing", true},
                                      PortNames{fault.port, fault.problem.object}});
  port->faults.push_back(summary_of(fault.problem));
}

// The port's row has those of the cards that have no row of their own.
void name_holders(const Machine& machine, PortStatus& status) {
  const auto port = std::ranges::find(machine.ports, status.address, &Port::id);
  if (port == machine.ports.end()) return;
  std::vector<const pci::Device*> without_a_row;
  for (const pci::Device& device : port->devices) {
    const auto row = std::ranges::find(status.device_rows, to_string(device.address), &StatusRow::address);
    if (row == status.device_rows.end() || row->rank == StatusRow::kRepeats) {
      without_a_row.push_back(&device);
    } else {
      row->holders = pci::holders_text({&device});
    }
  }
  status.holders = pci::holders_text(without_a_row);
}

PortRates rates_of(const Snapshot& snapshot, const Port& port) {
  PortRates rates{describe_path(snapshot, port)};
  for (const pci::Device& device : port.devices) {
    if (const DeviceTraffic* own = find_device(snapshot.devices, device.address))
      rates.devices[to_string(device.address)] = own->bytes_per_second;
  }
  for (const LinkFigure& figure : snapshot.figures_of(port)) {
    (figure.is_of_whole_port ? rates.figure : rates.cards[figure.place()]) = figure.bytes_per_second;
    // A link's rate is steadier than that of a driver which counts only every two seconds.
    auto devices = figure.link != nullptr ? devices_below(*snapshot.machine, port, *figure.link) : devices_of(port);
    std::erase_if(devices, [](const pci::Device* device) { return !device->counts_itself(); });
    if (devices.size() == 1 && figure.own_bytes_per_second[kToDevice])
      rates.devices[to_string(devices.front()->address)] = figure.own_bytes_per_second;
  }
  if (const ChannelTraffic* channel = snapshot.channel_of(port)) {
    rates.peer = peer_rates(*channel);
    rates.coverage = channel->flows[kDmaRead].value().coverage;
  }
  return rates;
}

}  // namespace

std::string mark_of(FigureSource source, std::optional<Trust> trust) {
  const bool is_own = source == FigureSource::kOwnCounts;
  if (trust == Trust::kDoubted) return is_own ? "own, CPU doubted" : "CPU doubted";
  return is_own ? "own" : trust == Trust::kUnconfirmed ? "unconfirmed" : "";
}

Status describe(const std::vector<PortRates>& ports, const std::vector<Fault>& missing_devices,
                const std::string& why_devices_are_forgotten) {
  Status status{.why_devices_are_forgotten = why_devices_are_forgotten, .faults = missing_devices};
  for (const PortRates& port : ports) {
    status.ports.push_back(describe_port(port, ports));
    std::ranges::move(port.path.present_faults(), std::back_inserter(status.faults));
  }
  for (const Fault& fault : missing_devices) add_missing_device(fault, status.ports);
  std::ranges::stable_sort(status.ports, {}, [](const PortStatus& port) {
    return std::pair(port.faults.empty() && port.trust != Trust::kDoubted, port.address);
  });

  for (const Fault& fault : status.faults) status.wrong.push_back(summary_of(fault.problem));
  for (const PortStatus& port : status.ports) {
    if (port.trust == Trust::kDoubted)
      status.wrong.push_back(port.name + ": the CPU's counts may be another port's; run 'pciemon verify'");
  }
  if (!why_devices_are_forgotten.empty())
    status.wrong.push_back("A missing card would go unnoticed: " + why_devices_are_forgotten);
  const bool sees_a_link = std::ranges::any_of(ports, [](const PortRates& port) { return !port.path.hops.empty(); });
  if (status.wrong.empty())
    status.all_clear =
        sees_a_link ? "No link has a fault" : "No PCIe link can be seen from here, so none is checked for faults";
  rank_links(ports, status);
  return status;
}

Status describe(const Snapshot& snapshot, bool simulated) {
  const Machine& machine = *snapshot.machine;
  std::vector<PortRates> ports;
  for (const Port& port : machine.ports) {
    if (port.believed_empty ? !snapshot.figures_of(port).empty() : !port.is_empty_slot())
      ports.push_back(rates_of(snapshot, port));
  }
  Status status =
      describe(ports, missing_devices(machine), machine.why_devices_are_forgotten.value_or(Problem{}).cause);
  for (PortStatus& port : status.ports) name_holders(machine, port);
  status.processor = machine.processor.is_known ? machine.processor.name : "";
  status.simulated = simulated;
  status.trouble = to_string(snapshot.problems);
  status.counts_nothing_on_purpose = machine.why_no_counters.value_or(Problem{}).kind == Problem::Kind::kSwitchedOff;

  return status;
}

}  // namespace pciemon::analysis
