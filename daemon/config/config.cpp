#include "config/config.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <filesystem>

#include "config/yaml_value.h"
#include "host/units.h"
#include "perf/libpfm.h"

namespace pciemon::config {
namespace {

using std::chrono::milliseconds;
using std::chrono::minutes;
using std::chrono::seconds;
using Readers = std::map<std::string, YamlValue::Reader>;
using Value = const YamlValue&;

constexpr std::size_t kLongestName = 64;

YamlValue::Reader flag(bool& target) {
  return [&target](Value value) { target = value.boolean(); };
}

YamlValue::Reader time(Duration& target, Duration least, Duration most) {
  return [&target, least, most](Value value) { target = value.duration(least, most); };
}

std::string read_name(Value value) {
  return value.parsed(fmt::format("UTF-8 text of 1 to {} bytes without control characters", kLongestName),
                      [](const std::string& text) {
                        const bool valid = !text.empty() && text.size() <= kLongestName && printable(text) == text;
                        return valid ? std::optional(text) : std::nullopt;
                      });
}

topology::BusyThreshold read_threshold(Value value) {
  using Threshold = std::optional<topology::BusyThreshold>;
  return value.parsed("a share of the capacity such as 5%, or a rate such as 50MB/s",
                      [](const std::string& text) -> Threshold {
                        if (const auto rate = parse_byte_rate(text)) return {{*rate, false}};
                        const auto share = parse_quantity(text);
                        if (!share || share->unit != "%" || share->value < 0 || share->value > 100) return std::nullopt;
                        return {{share->value / 100, true}};
                      });
}

void read_busy(Value section, topology::Settings& settings) {
  Readers readers{{"default", [&](Value value) { settings.busy = read_threshold(value); }}};
  for (std::size_t i = 0; i < pci::kDeviceClassNames.size(); ++i) {
    readers[std::string(pci::kDeviceClassNames.at(i))] = [&settings, i](Value value) {
      settings.busy_by_class[static_cast<pci::DeviceClass>(i)] = read_threshold(value);
    };
  }
  section.read_keys(readers);
}

// Reads the keys socket, die and stack, and the others that `readers` has.
std::optional<StackId> read_stack_and(Value entry, Readers readers) {
  std::optional<int> socket;
  std::optional<int> die;
  std::optional<int> unit;
  readers["socket"] = [&](Value value) { socket = value.integer(0, 63); };
  readers["die"] = [&](Value value) { die = value.integer(0, 7); };
  readers["stack"] = [&](Value value) { unit = value.integer(0, 63); };
  entry.read_keys(readers);
  if (!socket && !die && !unit) return std::nullopt;
  if (!socket || !unit) entry.refuse("'socket' and 'stack' must be given together");
  return StackId{{*socket, die.value_or(0)}, *unit};
}

void read_stacks(Value section, topology::Settings& settings) {
  for (const auto& [key, entry] : section.entries()) {
    const pci::Bus bus = key.parsed("a root bus such as \"0000:16\"", pci::parse_bus);
    const auto stack = read_stack_and(entry, {});
    if (!stack) entry.expected("'socket' and 'stack'");
    for (const auto& [other_bus, other_stack] : settings.stacks) {
      if (other_bus == bus) key.refuse(fmt::format("bus {} is given twice", to_string(bus)));
      if (other_stack == stack) entry.refuse(fmt::format("bus {} has that stack already", to_string(other_bus)));
    }
    settings.stacks[bus] = *stack;
  }
}

double read_generation(Value value) {
  const int generation = value.integer(1, 6);
  return generation <= 2 ? 2.5 * generation : 1 << generation;
}

int read_lanes(Value value) {
  return value.parsed("a width of 1, 2, 4, 8 or 16", [](std::string_view text) {
    const auto lanes = parse_integer<unsigned>(text.substr(text.starts_with('x') ? 1 : 0));
    return lanes && *lanes <= 16 && std::has_single_bit(*lanes) ? std::optional(static_cast<int>(*lanes))
                                                                : std::nullopt;
  });
}

void read_id(Value value, topology::DeviceMatch& match) {
  constexpr int kHexadecimal = 16;
  const std::string text = value.text("an ID");
  const auto halves = split(text, ':');
  match.vendor_id = parse_integer<std::uint16_t>(halves.front(), kHexadecimal);
  if (halves.size() == 2) match.device_id = parse_integer<std::uint16_t>(halves.back(), kHexadecimal);
  if (!match.vendor_id || (halves.size() > 1 && !match.device_id))
    value.expected(
        R"(a vendor such as "10de", or a vendor and a device such as "10de:2330", as 'lspci -n' prints them)");
}

topology::DeviceSettings read_device(Value entry) {
  topology::DeviceSettings device;
  entry.read_keys({{"id", [&](Value value) { read_id(value, device.match); }},
                   {"slot", [&](Value value) { device.match.slot = read_name(value); }},
                   {"name", [&](Value value) { device.match.name = read_name(value); }},
                   {"busy", [&](Value value) { device.busy = read_threshold(value); }},
                   {"spare", [&](Value value) { device.spare = value.boolean(); }},
                   {"generation", [&](Value value) { device.gigatransfers = read_generation(value); }},
                   {"lanes", [&](Value value) { device.lanes = read_lanes(value); }}});
  if (device.match == topology::DeviceMatch{}) entry.refuse("say which devices are meant, with 'id', 'slot' or 'name'");
  if (!device.busy && !device.spare && !device.lanes && !device.gigatransfers)
    entry.refuse("give these devices 'busy', 'spare', 'lanes' or 'generation'");
  return device;
}

void read_ports(Value section, topology::Settings& settings) {
  for (const auto& [key, entry] : section.entries()) {
    const pci::Address address = key.parsed("a root port's address such as \"0000:16:02.0\"", pci::parse_address);
    topology::PortSettings port;
    port.stack =
        read_stack_and(entry, {{"name", [&](Value value) { port.name = read_name(value); }},
                               {"spare", flag(port.spare)},
                               {"busy", [&](Value value) { port.busy = read_threshold(value); }},
                               {"generation", [&](Value value) { port.gigatransfers = read_generation(value); }},
                               {"lanes", [&](Value value) { port.lanes = read_lanes(value); }},
                               {"part", [&](Value value) { port.part = value.integer(0, 7); }}});
    for (const auto& [other_address, other] : settings.ports) {
      if (other_address == address) key.refuse(fmt::format("port {} is given twice", to_string(address)));
      if (port.stack && port.part && other.stack == port.stack && other.part == port.part) {
        entry.refuse(fmt::format("port {} has that part already", to_string(other_address)));
      }
    }
    settings.ports[address] = port;
  }
}

sampling::CustomEvent read_event(Value key, Value entry) {
  sampling::CustomEvent event;
  event.name = read_name(key);
  entry.read_keys({{"libpfm",
                    [&](Value value) {
                      event.libpfm_name = value.text("a libpfm4 event name");
                      if (!perf::encode_from_tables(event.libpfm_name))
                        value.expected("an event that libpfm4 knows, such as skx_unc_imc::UNC_M_CAS_COUNT:RD");
                    }},
                   {"pmu",
                    [&](Value value) {
                      event.pmu = value.text("a PMU's name");
                      if (!event.pmu.starts_with("uncore_")) value.expected("an uncore PMU such as uncore_cha");
                    }},
                   {"fields", [&](Value fields) {
                      for (const auto& [name, value] : fields.entries()) {
                        event.fields[name.text()] =
                            value.parsed("a number such as 53 or 0x35",
                                         [](const std::string& text) { return parse_integer<std::uint64_t>(text); });
                      }
                    }}});
  const bool raw = !event.pmu.empty() && !event.fields.empty() && event.libpfm_name.empty();
  const bool named = event.pmu.empty() && event.fields.empty() && !event.libpfm_name.empty();
  if (!raw && !named) entry.refuse("give either 'libpfm', or both 'pmu' and 'fields'");
  return event;
}

bool takes_iio_counters(const sampling::CustomEvent& event) {
  const bool raw_iio = event.pmu.starts_with("uncore_iio") && !event.pmu.starts_with("uncore_iio_free_running");
  return raw_iio || to_lower(event.libpfm_name).find("_iio") != std::string::npos;
}

void read_counting(Value section, Config& config) {
  sampling::Settings& sampling = config.sampling;
  section.read_keys({
      {"interval", time(sampling.interval, milliseconds(100), minutes(1))},
      {"utilization_interval", time(sampling.utilization_interval, milliseconds(20), seconds(1))},
      {"survey_interval", time(config.survey_interval, seconds(1), minutes(60))},
      {"sharing", flag(config.topology.sharing)},
      {"turn", time(sampling.turn, milliseconds(1), milliseconds(50))},
      {"write_assist", flag(sampling.write_assist)},
      {"peer_to_peer", flag(sampling.peer_to_peer)},
      {"device_counters", flag(config.device_counters)},
      {"nvml", flag(config.nvml)},
      {"upi", flag(sampling.upi)},
      {"dram", flag(sampling.dram)},
      {"ddio", flag(sampling.ddio)},
      {"iommu", flag(sampling.iommu)},
      {"events",
       [&](Value events) {
         for (const auto& [key, entry] : events.entries()) sampling.events.push_back(read_event(key, entry));
       }},
  });
  if (!config.topology.sharing &&
      (sampling.peer_to_peer || sampling.iommu || std::ranges::any_of(sampling.events, takes_iio_counters))) {
    section.refuse(
        "peer_to_peer, iommu and events on uncore_iio take turns with the four flows, so they need 'sharing: true'");
  }
}

std::vector<http::ListenAddress> read_addresses(Value list) {
  std::vector<http::ListenAddress> addresses;
  for (Value address : list.items())
    addresses.push_back(address.parsed(http::kListenAddressForm, http::parse_listen_address));
  if (addresses.empty()) list.expected(http::kListenAddressForm);
  return addresses;
}

// A relative path starts at the configuration file, since a service has no working folder to speak of.
void read_web(Value section, const std::filesystem::path& folder, Config& config) {
  section.read_keys(
      {{"listen_address", [&](Value value) { config.listen_addresses = read_addresses(value); }},
       {"config_file", [&](Value value) { config.web_config_file = folder / value.text("a file's name"); }},
       {"local_socket",
        [&](Value value) {
          const std::string name = value.text(R"(a file's name, or "" for none)");
          config.local_socket = name.empty() ? name : (folder / name).string();
        }},
       {"textfile", [&](Value value) {
          config.textfile = folder / value.text("a file's name");
          if (!is_textfile_name(config.textfile)) value.expected(kTextfileForm);
        }}});
}

void read_log(Value section, Config& config) {
  section.read_keys({{"level", [&](Value value) { config.log_level = value.one_of(kLogLevels); }},
                     {"format", [&](Value value) { config.log_format = value.one_of(kLogFormats); }}});
}

}  // namespace

Config parse_config(std::string_view text, const std::string& file_name) {
  Config config;
  YamlValue::parse(text, file_name)
      .read_keys({
          {"web", [&](Value section) { read_web(section, std::filesystem::path(file_name).parent_path(), config); }},
          {"log", [&](Value section) { read_log(section, config); }},
          {"counting", [&](Value section) { read_counting(section, config); }},
          {"busy", [&](Value section) { read_busy(section, config.topology); }},
          {"load", [&](Value section) { config.load = read_load_settings(section); }},
          {"stacks", [&](Value section) { read_stacks(section, config.topology); }},
          {"devices",
           [&](Value list) {
             for (Value entry : list.items()) config.topology.devices.push_back(read_device(entry));
           }},
          {"ports", [&](Value section) { read_ports(section, config.topology); }},
      });
  return config;
}

std::vector<http::ListenAddress> Config::addresses_to_open() const {
  constexpr std::uint16_t kDefaultPort = 10100;
  if (listen_addresses || !textfile.empty()) return listen_addresses.value_or(std::vector<http::ListenAddress>{});
  return {{"", kDefaultPort}};
}

std::vector<std::string> keep_what_needs_a_restart(const Config& running, Config& wanted) {
  std::vector<std::string> keys;
  const auto keep = [&](const char* key, const auto& old_value, auto& value) {
    if (value != old_value) keys.emplace_back(key);
    value = old_value;
  };
  keep("web.listen_address", running.listen_addresses, wanted.listen_addresses);
  keep("web.textfile", running.textfile, wanted.textfile);
  keep("web.local_socket", running.local_socket, wanted.local_socket);
  keep("counting.sharing", running.topology.sharing, wanted.topology.sharing);
  keep("counting.write_assist", running.sampling.write_assist, wanted.sampling.write_assist);
  keep("counting.peer_to_peer", running.sampling.peer_to_peer, wanted.sampling.peer_to_peer);
  keep("counting.upi", running.sampling.upi, wanted.sampling.upi);
  keep("counting.dram", running.sampling.dram, wanted.sampling.dram);
  keep("counting.ddio", running.sampling.ddio, wanted.sampling.ddio);
  keep("counting.iommu", running.sampling.iommu, wanted.sampling.iommu);
  keep("counting.events", running.sampling.events, wanted.sampling.events);
  return keys;
}

Config load_config(const std::string& path) { return parse_config(read_small_file(path), path); }

}  // namespace pciemon::config
