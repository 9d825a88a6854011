#include "fuzz/targets.h"

#include <sstream>

#include "config/config.h"
#include "host/error.h"
#include "host/units.h"
#include "http/gzip.h"
#include "http/passwords.h"
#include "iio/counting/source.h"
#include "iio/placement/finder.h"
#include "metrics/exposition.h"
#include "record/capture.h"
#include "runtime/environment.h"
#include "sampling/sampler.h"
#include "support/simulation.h"
#include "topology/surveyor.h"
#include "views/topology_report.h"

namespace pciemon::fuzz {
namespace {

void require(bool holds, const std::string& promise) {
  if (!holds) throw std::logic_error("broken promise: " + promise);
}

}  // namespace

void parse_text(std::string_view input) {
  const std::string clean = printable(input);
  require(printable(clean) == clean, "printable text stays as it is");
  if (const auto address = pci::parse_address(input)) {
    require(pci::parse_address(to_string(*address)) == address, "an address survives printing");
  }
  if (const auto address = http::parse_listen_address(input)) {
    require(http::parse_listen_address(to_string(*address)) == address, "a listen address survives printing");
  }
  require(parse_duration(input).value_or(Duration{}) >= Duration{}, "no time is negative");
  require(parse_byte_rate(input).value_or(0) >= 0, "no rate is negative");
  require(parse_number_list(input).size() <= 131072, "a list is bounded");
  if (const auto speed = pci::parse_link_speed(input))
    require(pci::LinkMode{speed, 1}.line_rate() > 0, "a speed has a rate");
  if (const auto field = perf::parse_format_field(input))
    require(field->word < 3 && field->bits != 0, "a field has a place");
  require(parse_count(input).value_or(0) >= 0 && parse_flop_rate(input).value_or(0) >= 0, "no count is negative");
  static_cast<void>(pci::parse_error_total(input));
  static_cast<void>(http::accepts_gzip(input));
  static_cast<void>(http::is_bcrypt_hash(input));
  std::istringstream ids{std::string(input)};
  std::map<pci::ProductId, pci::ProductName> names{{{0x10de, 0x2330}, {}}};
  pci::read_product_names(ids, names);
  require(printable(names.begin()->second.product) == names.begin()->second.product, "a name is printable");
}

void parse_configuration(std::string_view input) {
  try {
    require(config::parse_config(input, "f").sampling.interval > Duration{}, "an accepted interval is positive");
  } catch (const Error& error) {
    require(std::string_view(error.what()).starts_with("f:"), "a refusal names the file");
    require(printable(error.what()) == error.what(), "a refusal is printable");
  }
}

void read_capture(std::string_view input) {
  record::Capture machine;
  try {
    machine = record::parse_capture(input, "f");
  } catch (const Error& error) {
    return require(std::string_view(error.what()).starts_with("f:"), "a refusal names the file");
  }
  topology::Surveyor surveyor(*machine.sysfs, *machine.procfs,
                              captured_environment(machine).port_finder(*machine.sysfs),
                              pci::ProductNames(std::vector<std::string>{}));
  const std::string text = views::topology_text(*surveyor.survey({}), false);
  for (const auto line : split(text, '\n')) require(printable(line) == line, "the topology is printable");
}

void garble_sysfs(std::string_view input) {
  sim::ManualClock clock;
  const auto server = sim::make_demo_server(clock);
  MemoryTree& sysfs = server->board.sysfs;
  const std::string folder = "bus/pci/devices/0000:91:00.0";
  const auto files = sysfs.list(folder);
  // Each piece picks a file by its first byte. The rest is the file's text, and nothing removes it.
  for (const auto piece : split(input, '|')) {
    if (piece.empty()) continue;
    const std::string path = folder + "/" + files[static_cast<unsigned char>(piece.front()) % files.size()];
    sysfs.remove(path);
    if (piece.size() > 1) sysfs.write(path, piece.substr(1));
  }
  sampling::Sampler sampler(std::make_unique<iio::IioSource>(sysfs, server->counters, clock, sampling::Settings{}, 1),
                            clock, {});
  sampler.adopt(topology::Surveyor(sysfs, server->board.procfs,
                                   iio::make_port_finder(sysfs, iio::live_prober(sysfs, server->counters, 1)),
                                   pci::ProductNames(std::vector<std::string>{}))
                    .survey({}));
  for (const TimePoint end = clock.now() + std::chrono::milliseconds(1100); clock.now() < end;) {
    clock.advance(sampler.step() - clock.now());
  }
  const auto is_whole = [](const ChannelTraffic& traffic) {
    return traffic.port->id != "0000:90:01.0" && traffic.port->capacity() && traffic.flows[kDmaRead]->bytes_per_second;
  };
  require(std::ranges::count_if(sampler.snapshot()->channels, is_whole) == 10, "the other ten root ports are unharmed");
  const std::string scrape = metrics::render({*sampler.snapshot(), {}, true});
  for (const auto line : split(scrape, '\n')) require(printable(line) == line, "the scrape is UTF-8");
}

}  // namespace pciemon::fuzz
