#include "record/mapping_state.h"

#include <fmt/format.h>
#include <unistd.h>

#include "host/error.h"
#include "host/system.h"
#include "host/whole_file.h"
#include "record/versioned_json.h"

namespace pciemon::record {

// Firmware may number the buses anew when a card has changed, so the cards belong to it.
std::vector<std::string> describe_hardware(const Machine& machine, const FileTree& procfs) {
  std::vector<std::string> lines{"kernel " + read_kernel_release(procfs),
                                 fmt::format("CPU model {:#x}", machine.processor.model.value_or(0))};
  for (const Stack& stack : machine.stacks) lines.push_back(to_string(stack.id));
  for (const auto& [address, function] : machine.tree) {
    if (!function.parent && !function.is_bridge()) continue;
    lines.push_back(fmt::format("{} {:04x}:{:04x}", to_string(address), function.vendor_id.value_or(0),
                                function.device_id.value_or(0)));
  }
  return lines;
}

TrafficFindings findings_from(const nlohmann::json& json, const Machine& machine) {
  const auto refuse = [](const std::string& key) {
    return Error(fmt::format("the entry '{}' names no place of this machine", key));
  };
  TrafficFindings findings;
  for (const auto& [key, entry] : json.at("stacks").items()) {
    const auto bus = pci::parse_bus(key);
    const StackId stack = stack_from_json(entry);
    if (!bus || std::ranges::count(machine.stacks, stack, &Stack::id) == 0) throw refuse(key);
    findings.stacks[*bus] = stack;
  }
  for (const auto& [key, entry] : json.at("parts").items()) {
    const auto address = pci::parse_address(key);
    const int part = entry;
    if (!address || part < 0 || part >= machine.processor.parts_per_stack) throw refuse(key);
    findings.parts[*address] = part;
  }
  const nlohmann::json doubts = json.value("doubts", nlohmann::json::object());
  for (const auto& [key, entry] : doubts.items()) {
    const auto address = pci::parse_address(key);
    if (!address) throw refuse(key);
    findings.doubts[*address] = {{stack_from_json(entry), entry.at("part").get<int>()}, entry.at("is_of_a_table")};
  }
  return findings;
}

std::string mapping_state_path(const std::string& folder) { return folder + "/mapping.json"; }

TrafficFindings load_mapping_state(const std::string& folder, const Machine& machine, const FileTree& procfs) {
  const std::string path = mapping_state_path(folder);
  if (::access(path.c_str(), F_OK) != 0) return {};
  TrafficFindings findings;
  read_versioned_json(read_whole_file(path, kLargestStateFile), {path, "a mapping", kMappingStateFormat},
                      [&](const nlohmann::json& json) {
                        if (json.at("hardware") == nlohmann::json(describe_hardware(machine, procfs)))
                          findings = findings_from(json, machine);
                      });
  return findings;
}

Json findings_to_json(const TrafficFindings& findings) {
  Json stacks = Json::object();
  for (const auto& [bus, stack] : findings.stacks) stacks[to_string(bus)] = stack_to_json(stack);
  Json parts = Json::object();
  for (const auto& [address, part] : findings.parts) parts[to_string(address)] = part;
  Json doubts = Json::object();
  for (const auto& [address, doubt] : findings.doubts) {
    if (doubt.may_lapse) continue;
    Json& entry = doubts[to_string(address)] = stack_to_json(doubt.place.stack);
    entry.update({{"part", doubt.place.part}, {"is_of_a_table", doubt.is_of_a_table}});
  }
  return {{"stacks", stacks}, {"parts", parts}, {"doubts", doubts}};
}

std::string mapping_state_text(const Machine& machine, const FileTree& procfs) {
  Json json{{"format_version", kMappingStateFormat}};
  json.update(findings_to_json(machine.traffic_findings));
  json["hardware"] = describe_hardware(machine, procfs);
  return dump(json, 1);
}

}  // namespace pciemon::record
