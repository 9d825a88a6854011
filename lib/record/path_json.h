#pragma once

#include "analysis/path.h"
#include "model/json.h"

/// A port's path as a recording stores it, and as the daemon sends it. The names of the fields are part of the format.
namespace pciemon {

inline void to_json(nlohmann::json& json, const Fault& fault) {
  json = {{"kind", to_string(fault.kind)}, {"object", fault.problem.object}, {"cause", fault.problem.cause}};
}

inline void from_json(const nlohmann::json& json, Fault& fault) {
  fault = {.kind = state_named<FaultKind>(json.at("kind"), kFaultKindNames),
           .problem = {Problem::Kind::kLink, json.at("object"), json.at("cause")}};
}

namespace analysis {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PortNames, port, name, socket, devices, classes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Hop, address, label, depth, mode, expected_mode, line_rate, expected_line_rate,
                                   ceiling, carries_all, oversubscription, settings, devices, limit, working_ceiling)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PathDevice, address, name, model, product, iommu_mode, device_class, counts_itself)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Path, names, stack, link, capacity, limit, wire_speed, hops, devices, faults, source,
                                   trust, why_no_figure, included_in, is_unattributed, is_gone)

}  // namespace analysis
}  // namespace pciemon
