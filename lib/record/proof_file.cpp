#include "record/proof_file.h"

#include <fmt/format.h>
#include <unistd.h>

#include <utility>

#include "host/whole_file.h"
#include "model/json.h"
#include "record/mapping_state.h"
#include "record/versioned_json.h"

namespace pciemon::record {
namespace {

pci::Address address_from(const std::string& text) {
  const auto address = pci::parse_address(text);
  if (!address) throw Error(fmt::format("'{}' is no PCI address", printable(text)));
  return *address;
}

// Format 1 took every load to have crossed its link. That of an Omni-Path card does not, and that of a drive with two
// paths may not. Nor does it say which loads failed.
void migrate_from_format_1(const FileTree& sysfs, const Machine& machine, Proofs& proofs) {
  const auto root_of = [&](const pci::Function& function) -> const pci::Function& {
    const pci::Function* above = &function;
    while (above->parent && machine.tree.contains(*above->parent)) above = &machine.tree.at(*above->parent);
    return *above;
  };
  std::set<pci::Bus> buses_in_doubt;
  for (const auto& [address, function] : machine.tree) {
    if (!function.parent || function.is_bridge()) continue;
    const pci::Function* root_port = &root_of(function);
    if (!proofs.places.contains(root_port->address)) proofs.to_try_again.insert(address);
    const auto provided = machine.class_devices.find(address);
    const auto has_two_paths = [&](const pci::ClassDevice& disk) { return pci::has_several_paths(sysfs, disk.name); };
    if (!pci::loops_back_in_software({function.vendor_id.value_or(0), function.device_id.value_or(0)}) &&
        (provided == machine.class_devices.end() || std::ranges::none_of(provided->second, has_two_paths)))
      continue;
    proofs.places.erase(root_port->address);
    proofs.wrong_own_counts.erase(address);
    buses_in_doubt.insert(root_port->address.bus);
  }
  for (const auto& [address, function] : machine.tree) {
    if (function.parent && !function.is_bridge() && buses_in_doubt.contains(root_of(function).address.bus))
      proofs.to_try_again.insert(address);
  }
  // One such load could condemn every stack but those on which another had been found.
  std::erase_if(proofs.wrong_stacks, [&](const StackId& stack) {
    return !buses_in_doubt.empty() && std::ranges::none_of(proofs.places, [&](const auto& place) {
      return place.second.stack == stack && !buses_in_doubt.contains(place.first.bus);
    });
  });
}

}  // namespace

Json proofs_to_json(const Proofs& proofs) {
  Json json{{"places", Json::object()},
            {"proved_gpu_counts", Json::object()},
            {"to_try_again", Json::array()},
            {"wrong_stacks", Json::array()},
            {"wrong_own_counts", Json::array()},
            {"wrong_host_figures", Json::array()},
            {"mmio_reads_repeat_dma_reads", proofs.mmio_reads_repeat_dma_reads}};
  for (const auto& [port, place] : proofs.places)
    (json["places"][to_string(port)] = stack_to_json(place.stack))["part"] = place.part;
  for (const auto& [gpu, ratio] : proofs.proved_gpu_counts) json["proved_gpu_counts"][to_string(gpu)] = ratio;
  for (const pci::Address device : proofs.to_try_again) json["to_try_again"].push_back(to_string(device));
  for (const StackId& stack : proofs.wrong_stacks) json["wrong_stacks"].push_back(stack_to_json(stack));
  for (const pci::Address device : proofs.wrong_own_counts) json["wrong_own_counts"].push_back(to_string(device));
  for (const HostFigure figure : proofs.wrong_host_figures)
    json["wrong_host_figures"].push_back(kHostFigureNames.at(figure));
  return json;
}

Proofs proofs_from(const nlohmann::json& json, const Machine& machine) {
  Proofs proofs{.mmio_reads_repeat_dma_reads = json.at("mmio_reads_repeat_dma_reads")};
  for (const auto& [port, entry] : json.at("places").items()) {
    const MeasuredPlace place{stack_from_json(entry), entry.at("part").get<std::optional<int>>()};
    const int part = place.part.value_or(0);
    if (std::ranges::count(machine.stacks, place.stack, &Stack::id) == 0 || part < 0 ||
        part >= machine.processor.parts_per_stack) {
      throw Error(fmt::format("the entry '{}' names no place of this machine", printable(port)));
    }
    proofs.places[address_from(port)] = place;
  }
  for (const auto& [gpu, ratio] : json.value("proved_gpu_counts", std::map<std::string, double>()))
    proofs.proved_gpu_counts[address_from(gpu)] = ratio;
  for (const auto& entry : json.value("to_try_again", std::vector<std::string>()))
    proofs.to_try_again.insert(address_from(entry));
  for (const auto& entry : json.at("wrong_stacks")) proofs.wrong_stacks.insert(stack_from_json(entry));
  for (const auto& entry : json.at("wrong_own_counts")) proofs.wrong_own_counts.insert(address_from(entry));
  for (const auto& entry : json.at("wrong_host_figures"))
    proofs.wrong_host_figures.insert(state_named<HostFigure>(entry, kHostFigureNames));
  return proofs;
}

std::optional<Proofs> ProofFile::read_if_changed(const Machine& machine) {
  std::string text;
  try {
    if (::access(path_.c_str(), F_OK) == 0) text = read_whole_file(path_, kLargestStateFile);
  } catch (const Error& error) {
    if (std::exchange(last_text_, error.what()) == error.what()) return std::nullopt;
    throw;
  }
  const auto hardware = text.empty() ? std::vector<std::string>() : describe_hardware(machine, procfs_);
  if (text == last_text_ && hardware == last_hardware_) return std::nullopt;
  std::tie(last_text_, last_hardware_) = std::tie(text, hardware);
  Proofs proofs;
  is_of_this_hardware_ = false;
  if (text.empty()) return proofs;
  read_versioned_json(text, {path_, "a list of proofs", kProofFormat}, [&](const nlohmann::json& json) {
    if (json.at("hardware") != nlohmann::json(hardware)) return;
    proofs = proofs_from(json, machine);
    if (json.at("format_version") == 1) migrate_from_format_1(sysfs_, machine, proofs);
    is_of_this_hardware_ = true;
  });
  return proofs;
}

std::string ProofFile::text_of(const Machine& machine, const Proofs& proofs) const {
  Json json{{"format_version", kProofFormat}};
  json.update(proofs_to_json(proofs));
  json["hardware"] = describe_hardware(machine, procfs_);
  return dump(json, 1);
}

}  // namespace pciemon::record
