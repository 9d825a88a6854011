#pragma once

#include "analysis/path.h"
#include "model/json.h"

/// A port's path as a recording stores it, and as the daemon sends it. The names of the fields are part of the format.
namespace pciemon {

inline void to_json(nlohmann::json& json, const Fault& fault) {
  json = {{"kind", to_string(fault.kind)},       {"object", fault.problem.object},
          {"cause", fault.problem.cause},        {"port", fault.port},
          {"address", to_string(fault.address)}, {"part", fault.part},
          {"present", fault.is_present},         {"since", fault.since}};
}

// Recordings before format 3 have only the first three.
inline void from_json(const nlohmann::json& json, Fault& fault) {
  fault = {.kind = state_named<FaultKind>(json.at("kind"), kFaultKindNames),
           .port = json.value("port", ""),
           .address = pci::parse_address(json.value("address", "")).value_or(pci::Address{}),
           .problem = {Problem::Kind::kLink, json.at("object"), json.at("cause")},
           .part = json.value("part", ""),
           .is_present = json.value("present", true),
           .since = json.value("since", std::optional<std::time_t>())};
}

namespace analysis {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PortNames, port, name, socket, devices, classes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Hop, address, label, depth, mode, expected_mode, line_rate,
                                                expected_line_rate, ceiling, carries_all, oversubscription, settings,
                                                devices, limit, working_ceiling, busy_from)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PathDevice, address, name, model, product, iommu_mode, device_class, counts_itself)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Path, names, stack, link, capacity, limit, wire_speed, hops, devices, faults, source,
                                   trust, why_no_figure, included_in, is_unattributed, is_gone)

}  // namespace analysis
}  // namespace pciemon
