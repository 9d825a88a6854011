#include "record/capture.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "host/error.h"
#include "host/json.h"
#include "host/memory_tree.h"
#include "host/system.h"
#include "host/version.h"
#include "host/whole_file.h"

namespace pciemon::record {
namespace {

constexpr std::size_t kLargestCapture = std::size_t{16} << 20U;

// udev names some interfaces after their MAC address or GUID: a prefix, an "x", and at least twelve hex digits.
std::string without_hardware_address(std::string name) {
  constexpr std::size_t kMacDigits = 12;
  for (auto x = name.find('x'); x != std::string::npos; x = name.find('x', x + 1)) {
    const std::size_t digits = std::min(name.find_first_not_of("0123456789abcdefABCDEF", x + 1), name.size()) - x - 1;
    if (digits >= kMacDigits) name.replace(x + 1, digits, digits, '0');
  }
  return printable(name);
}

// The file of an NVIDIA GPU has its UUID too.
std::string without_gpu_identity(const std::string& path, const std::string& text) {
  if (!path.starts_with("driver/nvidia/")) return text;
  const auto start = text.find(pci::kNvidiaMinorLabel);
  return start == std::string::npos ? "" : text.substr(start, text.find('\n', start) - start);
}

// Passes reads on to a tree, and keeps what they returned.
class Recorder final : public FileTree {
 public:
  explicit Recorder(const FileTree& tree) : tree_(tree) {}

  std::optional<std::string> read(const std::string& path) const override {
    auto text = tree_.read(path);
    if (text) files_[printable(path)] = without_gpu_identity(path, *text);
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
    auto& kept = folders_[printable(path)] = names;
    std::ranges::transform(kept, kept.begin(), without_hardware_address);
    return names;
  }

  [[nodiscard]] Json to_json() const { return {{"files", files_}, {"links", links_}, {"folders", folders_}}; }

 private:
  using Texts = std::map<std::string, std::string>;

  const FileTree& tree_;
  mutable Texts files_;
  mutable Texts links_;
  mutable std::map<std::string, std::vector<std::string>> folders_;
};

std::shared_ptr<const FileTree> tree_from(const nlohmann::json& json) {
  auto tree = std::make_shared<MemoryTree>();
  for (const auto& [path, names] : json.at("folders").items()) {
    for (const auto& name : names) tree->add_name(path + "/" + name.get<std::string>());
  }
  for (const auto& [path, text] : json.at("files").items()) tree->write(path, text.get<std::string>());
  for (const auto& [path, target] : json.at("links").items()) tree->link(path, target.get<std::string>());
  return tree;
}

Json probe_to_json(const ProbeResult& probe) {
  Json places = Json::object();
  for (const auto& [address, place] : probe.places) {
    places[to_string(address)] = {{"socket", place.stack.die.socket},
                                  {"die", place.stack.die.index},
                                  {"stack", place.stack.unit},
                                  {"part", place.part}};
  }
  return {{"places", places},
          {"why_incomplete", probe.why_incomplete},
          {"reads", probe.reads},
          {"perf_calls", probe.perf_calls}};
}

ProbeResult probe_from_json(const nlohmann::json& json, const std::string& file_name) {
  ProbeResult probe{
      {}, printable(json.at("why_incomplete").get<std::string>()), json.at("reads"), json.at("perf_calls")};
  for (const auto& [key, entry] : json.at("places").items()) {
    MeasuredPlace place{{{entry.at("socket"), entry.at("die")}, entry.at("stack")}, {}};
    if (!entry.at("part").is_null()) place.part = entry.at("part").get<int>();
    const auto address = pci::parse_address(key);
    if (!address || place.part.value_or(0) < 0)
      throw Error(
          printable(fmt::format("{}: the probe's entry '{}' is not a PCI address with a part", file_name, key)));
    probe.places[*address] = place;
  }
  return probe;
}

}  // namespace

std::string take_capture(const FileTree& real_sysfs, const FileTree& real_procfs, const topology::Prober& prober,
                         bool simulated) {
  const Recorder sysfs(real_sysfs);
  const Recorder procfs(real_procfs);
  const auto machine = topology::Surveyor(sysfs, procfs, prober).survey({});
  static_cast<void>(read_kernel_release(procfs));
  return dump({{"format_version", kCaptureFormat},
               {"pciemon_version", version()},
               {"simulated", simulated},
               {"probe", probe_to_json(machine->probe)},
               {"sysfs", sysfs.to_json()},
               {"procfs", procfs.to_json()}},
              1);
}

Capture parse_capture(std::string_view text, const std::string& file_name) {
  try {
    // The ordered kind of JSON object would take quadratic time for thousands of paths.
    const auto json = nlohmann::json::parse(text);
    const int format = json.at("format_version");
    if (format < 1 || format > kCaptureFormat) {
      throw Error(fmt::format("{}: a capture of format {}, and this pciemon reads formats 1 to {}; upgrade it",
                              file_name, format, kCaptureFormat));
    }
    const ProbeResult probe = format == 1
                                  ? ProbeResult{.why_incomplete = "the capture was taken before pciemon had a probe"}
                                  : probe_from_json(json.at("probe"), file_name);
    return {tree_from(json.at("sysfs")), tree_from(json.at("procfs")), probe, json.at("simulated").get<bool>()};
  } catch (const nlohmann::json::exception& error) {
    throw Error(printable(fmt::format("{}: not a file of 'pciemon capture': {}", file_name, error.what())));
  }
}

Capture load_capture(const std::string& path) { return parse_capture(read_whole_file(path, kLargestCapture), path); }

}  // namespace pciemon::record
