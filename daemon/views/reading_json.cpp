#include "views/reading_json.h"

#include <fmt/format.h>

#include "host/error.h"
#include "host/version.h"
#include "record/path_json.h"
#include "views/status_json.h"

template <>
struct nlohmann::adl_serializer<pciemon::Duration> {
  static void to_json(json& value, pciemon::Duration time) { value = time.count(); }
  static void from_json(const json& value, pciemon::Duration& time) {
    time = pciemon::Duration(value.get<std::int64_t>());
  }
};

template <>
struct nlohmann::adl_serializer<pciemon::TimePoint> {
  static void to_json(json& value, pciemon::TimePoint time) { value = time.time_since_epoch(); }
  static void from_json(const json& value, pciemon::TimePoint& time) {
    time = pciemon::TimePoint(value.get<pciemon::Duration>());
  }
};

// nlohmann finds these conversions in the namespace of their types.
namespace pciemon {

namespace pci {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Bus, domain, number)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Address, bus, device, function)
}  // namespace pci

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Progress, amount, time)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FlowTraffic, estimate, observed, left_out, coverage)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Peak, since, bytes_per_second)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Utilization, samples, peaks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ChannelTraffic, flows, utilization, limit, writes_are_unsettled)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceTraffic, address, source, bytes, read_at)

namespace analysis {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PortReading, status, path, believed_empty, traffic)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reading, taken, counting_since, host, processor, simulated, trouble, ports,
                                   missing_devices, devices, host_counts, host_ceilings)
}  // namespace analysis

namespace views {

std::string reading_to_json(const analysis::Reading& reading) {
  nlohmann::json json(reading);
  json["version"] = version();
  return dump(json);
}

analysis::Reading reading_from_json(const std::string& text) {
  try {
    const auto json = nlohmann::json::parse(text);
    if (json.at("version") != version())
      throw Error(
          printable(fmt::format("the daemon is of version {}; restart it, or use --local", json.at("version").dump())));
    auto reading = json.get<analysis::Reading>();
    for (analysis::PortReading& port : reading.ports) {
      if (!port.traffic) continue;
      if (!port.traffic->flows[kDmaRead]) throw Error("the daemon's reading lacks a port's DMA");
      port.status.limit = port.traffic->limit;
    }
    return reading;
  } catch (const nlohmann::json::exception& error) {
    throw Error(printable(fmt::format("the answer is not a reading of this pciemon: {}", error.what())));
  }
}

}  // namespace views
}  // namespace pciemon
