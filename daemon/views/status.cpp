#include "views/status.h"

#include <fmt/core.h>

#include <algorithm>

#include "host/error.h"
#include "host/json.h"

namespace pciemon::views {
namespace {

// The counts go back to the boot, and a healthy link has the odd correctable error.
constexpr std::uint64_t kHarmlessCorrectableErrors = 100;

std::optional<double> rate_in(const sampling::PortTraffic& traffic, iio::Direction direction) {
  if (!traffic.flows.at(iio::dma_flow(direction))->bytes_per_second) return std::nullopt;
  double rate = 0;
  for (const iio::Flow flow : iio::kFlows) {
    if (traffic.flows.at(flow) && iio::travels(flow, direction))
      rate += traffic.flows.at(flow)->bytes_per_second.value_or(0);
  }
  return rate;
}

std::string link_state(const topology::Port& port) {
  if (port.kind != topology::PortKind::kRootPort || port.links.empty()) return {};
  const pci::Link* slowest = pci::slowest_hop(port.links);
  const pci::Link& link = slowest != nullptr ? *slowest : port.links.front();
  return link.asleep ? "asleep" : to_string(link.current);
}

template <typename T>
std::optional<T> optional_in(const Json& object, const char* key) {
  return object.at(key).is_null() ? std::nullopt : std::optional(object.at(key).get<T>());
}

std::vector<std::string> texts_in(const Json& object, const char* key) {
  std::vector<std::string> texts;
  for (const auto& text : object.at(key)) texts.push_back(printable(text.get<std::string>()));
  return texts;
}

}  // namespace

std::optional<double> PortStatus::utilization(iio::Direction direction) const {
  const auto rate = bytes_per_second.at(direction);
  return rate && capacity > 0 ? std::optional(std::clamp(*rate / *capacity, 0.0, 1.0)) : std::nullopt;
}

bool Filter::matches(const PortStatus& port) const {
  const auto names_it = [&](const std::string& name) {
    const auto address = pci::parse_address(name);
    const std::string wanted = address ? to_string(*address) : name;
    return wanted == port.port || wanted == port.name || std::ranges::count(port.devices, wanted) > 0;
  };
  return (!socket || socket == port.socket) && (names.empty() || std::ranges::any_of(names, names_it));
}

std::vector<std::string> link_faults(const topology::Machine& machine, const topology::Port& port, bool busy) {
  std::vector<std::string> faults;
  for (const pci::Link& link : port.links) {
    const bool surely_loaded =
        busy && (link.carries_all || pci::classify(machine.tree.at(link.lower)) != pci::DeviceClass::kGpu);
    if (link.narrowed() || (link.slowed() && surely_loaded)) {
      faults.push_back(fmt::format("the link to {} runs at {}, and both ends allow {}", to_string(link.lower),
                                   to_string(link.current), to_string(link.possible())));
    }
    for (std::size_t i = 0; i < pci::kSeverities.size(); ++i) {
      const auto errors = link.upper_errors.at(i).value_or(0) + link.lower_errors.at(i).value_or(0);
      if (errors > (pci::kSeverities.at(i) == "correctable" ? kHarmlessCorrectableErrors : 0)) {
        faults.push_back(
            fmt::format("the link to {} has had {} {} errors", to_string(link.lower), errors, pci::kSeverities.at(i)));
      }
    }
  }
  return faults;
}

PortStatus describe_port(const topology::Machine& machine, const topology::Port& port,
                         const sampling::PortTraffic* traffic) {
  PortStatus status{.port = port.id, .name = port.name, .link = link_state(port), .capacity = port.capacity()};
  if (port.stack) status.socket = port.stack->die.socket;
  for (const pci::Device& device : port.devices) {
    status.devices.push_back(to_string(device.address));
    for (const auto& named : device.kernel_names) status.devices.push_back(named.name);
  }
  if (traffic != nullptr) {
    for (const iio::Direction direction : iio::kDirections)
      status.bytes_per_second.at(direction) = rate_in(*traffic, direction);
    status.coverage = traffic->flows[iio::kDmaRead]->coverage;
  }
  const bool busy =
      port.busy_bytes_per_second > 0 && std::ranges::max(status.bytes_per_second) >= port.busy_bytes_per_second;
  status.faults = link_faults(machine, port, busy);
  return status;
}

Status describe(const sampling::Snapshot& snapshot, bool simulated) {
  const topology::Machine& machine = *snapshot.machine;
  Status status{machine.uncore.generation->model ? std::string(machine.uncore.generation->name) : "",
                simulated,
                snapshot.trouble,
                {}};
  for (const topology::Port& port : machine.ports) {
    if (snapshot.lists(port)) status.ports.push_back(describe_port(machine, port, snapshot.traffic_of(port)));
  }
  return status;
}

std::string to_json(const Status& status) {
  Json ports = Json::array();
  for (const PortStatus& port : status.ports) {
    ports.push_back({{"port", port.port},
                     {"name", port.name},
                     {"socket", port.socket},
                     {"devices", port.devices},
                     {"link", port.link},
                     {"faults", port.faults},
                     {"capacity_bytes_per_second", port.capacity},
                     {"to_device_bytes_per_second", port.bytes_per_second[iio::kToDevice]},
                     {"from_device_bytes_per_second", port.bytes_per_second[iio::kFromDevice]},
                     {"coverage", port.coverage}});
  }
  return dump(Json{
      {"processor", status.processor}, {"simulated", status.simulated}, {"trouble", status.trouble}, {"ports", ports}});
}

Status status_from_json(const std::string& text) {
  const auto text_in = [](const Json& object, const char* key) { return printable(object.at(key).get<std::string>()); };
  try {
    const Json json = Json::parse(text);
    Status status{text_in(json, "processor"), json.at("simulated").get<bool>(), text_in(json, "trouble"), {}};
    for (const Json& port : json.at("ports")) {
      status.ports.push_back({text_in(port, "port"),
                              text_in(port, "name"),
                              optional_in<int>(port, "socket"),
                              texts_in(port, "devices"),
                              text_in(port, "link"),
                              texts_in(port, "faults"),
                              optional_in<double>(port, "capacity_bytes_per_second"),
                              {optional_in<double>(port, "to_device_bytes_per_second"),
                               optional_in<double>(port, "from_device_bytes_per_second")},
                              optional_in<double>(port, "coverage")});
    }
    return status;
  } catch (const Json::exception& error) {
    throw Error(printable(fmt::format("the answer is not pciemon's status: {}", error.what())));
  }
}

}  // namespace pciemon::views
