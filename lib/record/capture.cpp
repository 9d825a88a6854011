#include "record/capture.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "host/error.h"
#include "host/memory_tree.h"
#include "host/system.h"
#include "host/version.h"
#include "host/whole_file.h"
#include "pci/product_data.h"
#include "record/mapping_state.h"
#include "record/proof_file.h"
#include "record/trial_json.h"
#include "record/versioned_json.h"

namespace pciemon::record {
namespace {

constexpr std::size_t kLargestCapture = std::size_t{16} << 20U;
constexpr std::ptrdiff_t kDeepestPath = 16;
constexpr std::size_t kMostFolders = 100'000;

// udev names some interfaces after their MAC address or GUID: a prefix, an "x", and at least twelve hex digits.
std::string without_hardware_address(std::string name) {
  constexpr std::size_t kMacDigits = 12;
  for (auto x = name.find('x'); x != std::string::npos; x = name.find('x', x + 1)) {
    const std::size_t digits = std::min(name.find_first_not_of("0123456789abcdefABCDEF", x + 1), name.size()) - x - 1;
    if (digits >= kMacDigits) name.replace(x + 1, digits, digits, '0');
  }
  return printable(name);
}

// Passes reads on to a tree, and keeps what they returned.
class Recorder final : public FileTree {
 public:
  explicit Recorder(const FileTree& tree) : tree_(tree) {}

  std::optional<std::string> read(const std::string& path) const override {
    auto text = tree_.read(path);
    if (text) files_[without_hardware_address(path)] = without_identity(path, *text);
    return text;
  }
  std::optional<std::string> link_target(const std::string& path) const override {
    auto target = tree_.link_target(path);
    if (target) links_[without_hardware_address(path)] = without_hardware_address(*target);
    return target;
  }
  std::optional<std::uint32_t> read_dword(const std::string& path, unsigned offset) const override {
    const auto value = tree_.read_dword(path, offset);
    if (value) files_[printable(MemoryTree::dword_path(path, offset))] = fmt::format("{:#x}", *value);
    return value;
  }
  std::vector<std::string> list(const std::string& path) const override {
    auto names = tree_.list(path);
    if (names.empty()) return names;
    auto& kept = folders_[without_hardware_address(path)] = names;
    std::ranges::transform(kept, kept.begin(), without_hardware_address);
    return names;
  }

  [[nodiscard]] Json to_json() const { return {{"files", files_}, {"links", links_}, {"folders", folders_}}; }

 private:
  // What a survey needs of a file, without what tells one card from another.
  std::string without_identity(const std::string& path, const std::string& text) const {
    if (path.ends_with("/serial") || path.ends_with("/serial_number")) return "";
    if (path.ends_with("/vpd"))
      return std::string(text.find(pci::kMarkOfAFabricManager) != std::string::npos ? pci::kMarkOfAFabricManager : "");
    if (path.ends_with("/sys_image_guid") && text.find_first_not_of("0:") != std::string::npos)
      return std::to_string(cards_by_guid_.try_emplace(text, cards_by_guid_.size() + 1).first->second);
    if (!path.starts_with("driver/nvidia/")) return text;
    const auto start = text.find(pci::kNvidiaMinorLabel);
    return start == std::string::npos ? "" : text.substr(start, text.find('\n', start) - start);
  }

  const FileTree& tree_;
  mutable std::map<std::string, std::size_t> cards_by_guid_;
  mutable std::map<std::string, std::string> files_;
  mutable std::map<std::string, std::string> links_;
  mutable std::map<std::string, std::vector<std::string>> folders_;
};

std::shared_ptr<const FileTree> tree_from(const nlohmann::json& json) {
  auto tree = std::make_shared<MemoryTree>();
  // Each folder on a path is stored under its whole name, so memory grows with the square of the depth.
  const auto checked = [&](const std::string& path) {
    if (std::ranges::count(path, '/') >= kDeepestPath)
      throw Error(fmt::format("a path goes beyond the limit of {} folders", kDeepestPath));
    if (tree->folder_count() > kMostFolders)
      throw Error(fmt::format("it goes beyond the limit of {} folders in all", kMostFolders));
    return path;
  };
  for (const auto& [path, names] : json.at("folders").items()) {
    for (const auto& name : value_at<std::vector<std::string>>(json.at("folders"), path.c_str(), "a list of names"))
      tree->add_name(checked(fmt::format("{}/{}", path, name)));
  }
  const auto text_of = [&](const char* kind, const std::string& path) {
    return value_at<std::string>(json.at(kind), path.c_str(), "a text in double quotes");
  };
  for (const auto& file : json.at("files").items()) tree->write(checked(file.key()), text_of("files", file.key()));
  for (const auto& link : json.at("links").items()) tree->link(checked(link.key()), text_of("links", link.key()));
  return tree;
}

Json probe_to_json(const ProbeResult& probe) {
  Json places = Json::object();
  for (const auto& [address, place] : probe.places) {
    places[to_string(address)] = stack_to_json(place.stack);
    places[to_string(address)]["part"] = place.part;
  }
  return {{"places", places},
          {"why_incomplete", probe.why_incomplete},
          {"reads", probe.reads},
          {"perf_calls", probe.perf_calls}};
}

ProbeResult probe_from_json(const nlohmann::json& json) {
  ProbeResult probe{
      {}, printable(json.at("why_incomplete").get<std::string>()), json.at("reads"), json.at("perf_calls")};
  for (const auto& [key, entry] : json.at("places").items()) {
    const MeasuredPlace place{stack_from_json(entry), entry.at("part").get<std::optional<int>>()};
    const auto address = pci::parse_address(key);
    if (!address || place.part.value_or(0) < 0)
      throw Error(fmt::format("the probe's entry '{}' is not a PCI address with a part", key));
    probe.places[*address] = place;
  }
  return probe;
}

}  // namespace

std::string take_capture(const FileTree& real_sysfs, const FileTree& real_procfs, const FinderMaker& make_finder,
                         bool simulated, const Machine& as_known, const std::vector<verify::Trial>* trials) {
  const Recorder sysfs(real_sysfs);
  const Recorder procfs(real_procfs);
  const auto machine = topology::Surveyor(sysfs, procfs, make_finder(sysfs)).survey({});
  static_cast<void>(read_kernel_release(procfs));
  Json json{{"format_version", kCaptureFormat},
            {"pciemon_version", version()},
            {"simulated", simulated},
            {"probe", probe_to_json(machine->probe)},
            {"traffic_findings", findings_to_json(as_known.traffic_findings)},
            {"proofs", proofs_to_json(as_known.proofs)},
            {"sysfs", sysfs.to_json()},
            {"procfs", procfs.to_json()}};
  if (trials != nullptr) {
    json["trials"] = trials_to_json(*trials);
    for (Json& trial : json["trials"]) trial["subject"] = without_hardware_address(trial["subject"]);
  }
  return dump(json, trials != nullptr ? -1 : 1);
}

Capture parse_capture(std::string_view text, const std::string& file_name) {
  Capture capture;
  read_versioned_json(text, {file_name, "a capture", kCaptureFormat}, [&](const nlohmann::json& json) {
    const auto read = [&](const char* key, auto from) {
      try {
        return from(value_at<nlohmann::json>(json, key, "what 'pciemon capture' writes"));
      } catch (const nlohmann::json::exception& error) {
        const std::string_view said = error.what();
        throw Error(fmt::format("the key '{}' has a wrong value:{}", key, said.substr(said.find(']') + 1)));
      }
    };
    const ProbeResult probe = json.at("format_version") == 1
                                  ? ProbeResult{.why_incomplete = "the capture was taken before pciemon had a probe"}
                                  : read("probe", probe_from_json);
    capture = {read("sysfs", tree_from), read("procfs", tree_from), probe,
               value_at<bool>(json, "simulated", "true or false")};
    capture.traffic_findings = json.value("traffic_findings", nlohmann::json());
    capture.proofs = json.value("proofs", nlohmann::json());
    if (json.contains("trials")) capture.trials = read("trials", trials_from);
  });
  return capture;
}

Capture load_capture(const std::string& path) { return parse_capture(read_whole_file(path, kLargestCapture), path); }

}  // namespace pciemon::record
