#include "topology/holders.h"

#include <fmt/format.h>

#include <filesystem>
#include <regex>

#include "host/error.h"
#include "host/log.h"
#include "host/whole_file.h"

namespace pciemon::topology {
namespace {

constexpr std::string_view kAllAreKnown = "# Every process has been looked at.\n";

// Takes lines of the form "DEVICE KIND NAME", and skips all others.
void add_listed_holders(std::string_view text, const Machine& machine, Holdings& holdings) {
  constexpr std::size_t kLongestLine = 300;
  static const std::regex form(R"((?:\xEF\xBB\xBF)?(?:/dev/)?(\S+)\s+([A-Za-z_]{1,20})\s+(.+))");
  std::map<std::string, pci::Address> devices;
  for (const Port& port : machine.ports) {
    for (const pci::Device& device : port.devices) {
      devices[to_string(device.address)] = device.address;
      for (const pci::KernelName& named : device.kernel_names) devices[to_lower(named.name)] = device.address;
    }
  }
  for (const std::string_view piece : split(text, '\n')) {
    const std::string line(trim(piece.substr(0, kLongestLine)));
    std::smatch words;
    if (!std::regex_match(line, words, form)) continue;
    const auto address = pci::parse_address(words.str(1));
    if (const auto device = devices.find(address ? to_string(*address) : to_lower(words.str(1)));
        device != devices.end())
      holdings[device->second].insert({to_lower(words.str(2)), printable(words.str(3))});
  }
}

// Returns whether every process's holdings are known now. A look of one's own is newer than the file of processes.
bool add_files_in(const std::string& folder, const Machine& machine, bool are_all_known, Holdings& holdings) {
  namespace fs = std::filesystem;

  for (const std::string& name : DiskTree(folder).list("")) {
    const fs::path path = fs::path(folder) / name;
    std::error_code unknown;
    const bool is_of_processes = path.stem() == kFileOfProcesses;
    const auto written = fs::last_write_time(path, unknown);
    if (unknown || !fs::is_regular_file(path, unknown)) continue;
    const bool is_stale = std::chrono::abs(fs::file_time_type::clock::now() - written) > 3 * kTimeBetweenLooks;
    if (is_of_processes && (is_stale || are_all_known)) continue;
    try {
      const std::string text = read_whole_file(path, is_of_processes ? 1'000'000 : 64'000);
      add_listed_holders(text, machine, holdings);
      are_all_known = are_all_known || (is_of_processes && text.ends_with(kAllAreKnown));
    } catch (const Error& error) {
      log::debug(error.what());  // a hook may have removed it just now
    }
  }
  return are_all_known;
}

}  // namespace

std::string without_escapes(std::string text, std::string_view prefix, int base) {
  for (auto at = text.find(prefix); at != std::string::npos; at = text.find(prefix, at + 1)) {
    const auto number = parse_integer<int>(text.substr(at + prefix.size(), 4 - prefix.size()), base);
    text.replace(at, 4, 1, static_cast<char>(number.value_or('?')));
  }
  return printable(text);
}

std::string list_of_holders(const Machine& machine) {
  std::string text;
  for (const Port& port : machine.ports) {
    for (const pci::Device& device : port.devices) {
      for (const pci::Holder& holder : device.holders)
        text += fmt::format("{} {} {}\n", to_string(device.address), holder.kind, holder.name);
    }
  }
  return text + std::string(machine.are_all_holders_known ? kAllAreKnown : "");
}

void HolderFinder::operator()(const FileTree& sysfs, Machine& machine) {
  constexpr Duration kTimeBetweenCheapLooks = std::chrono::seconds(9);
  if (const TimePoint now = SteadyClock().now(); now >= next_look) {
    next_look = now + (looks_at_processes ? kTimeBetweenLooks : kTimeBetweenCheapLooks);
    holdings.clear();
    add_listed_holders(simulated_list, machine, holdings);
    CardsByName names;
    if (!procfs_root.empty()) add_kernel_holders(sysfs, procfs_root, machine, holdings, names);
    are_all_known = looks_at_processes && add_process_holders(sysfs, procfs_root, machine, std::move(names), holdings);
    if (!folder.empty()) are_all_known = add_files_in(folder, machine, are_all_known, holdings);
  }
  for (Port& port : machine.ports) {
    for (pci::Device& device : port.devices)
      device.holders.assign(holdings[device.address].begin(), holdings[device.address].end());
  }
  machine.are_all_holders_known = are_all_known;
}

}  // namespace pciemon::topology
