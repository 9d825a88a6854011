#include "support/rig.h"

#include <fmt/format.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/spdlog.h>

#include "fabric/finder.h"
#include "fabric/source.h"
#include "host/error.h"
#include "host/system.h"
#include "metrics/exposition.h"

namespace pciemon::test {

sim::Processor skylake() { return {.model = 0x55, .parts = 4}; }

sim::Processor ice_lake() { return {.model = 0x6a}; }

sim::Processor with_registers(unsigned model, unsigned die_type) {
  return {.model = model,
          .units = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12},
          .has_die_files = false,
          .die_type = die_type,
          .free_running_shift = 3};
}

Rig::Rig(const sim::Processor& processor) : server(std::make_unique<sim::Server>(processor, clock)) {}

Rig::Rig(std::unique_ptr<sim::Server> (*make_server)(const Clock&)) : server(make_server(clock)) {}

void Rig::add_stack(const StackId& id, std::string_view bus, unsigned sad) {
  board.add_stack(id, pci::parse_bus(bus).value(), sad);
}

pci::Address Rig::add_card(std::string_view root_port, const sim::Card& card) {
  const pci::Address port = address(root_port);
  pci::Address device{port.bus, 0, 0};
  do {
    ++device.bus.number;
  } while (board.sysfs.link_target(pci::sysfs_path(device)));
  board.add(port, sim::bridge(5, 16));
  board.plug(port, device, card);
  return device;
}

// The probe places the ports, whatever the rule for device numbers of the generation is.
void Rig::add_drives(int count) {
  add_stack(stack(1, 2), "b0", 1);
  for (int part = 0; part < count; ++part) {
    add_card(drive_port(part), kDrive);
    counters.connect(address(drive_port(part)), drive_wire(part));
  }
}

std::string Rig::drive_port(int part) { return fmt::format("0000:b0:{:02x}.0", part + 1); }

std::unique_ptr<topology::PortFinder> Rig::make_port_finder() {
  if (board.processor().is_amd()) return fabric::make_port_finder(board.sysfs);
  return iio::make_port_finder(
      board.sysfs, [this](const Machine& machine) { return iio::live_prober(board.sysfs, counters, seed)(machine); });
}

const Machine& Rig::survey() {
  if (!sampler) {
    std::unique_ptr<sampling::Source> made;
    if (board.processor().is_amd()) {
      made = std::make_unique<fabric::FabricSource>(board.sysfs, counters, clock, settings);
    } else {
      made = std::make_unique<iio::IioSource>(board.sysfs, counters, clock, settings, seed);
    }
    source = made.get();
    sampler = std::make_unique<sampling::Sampler>(std::move(made), clock, settings);
  }
  machine_ = surveyor_.survey(topology_settings);
  sampler->adopt(machine_);
  return *machine_;
}

void Rig::slow_down_calls(Duration longest) {
  counters.on_call = [this, longest, random = std::mt19937_64(seed)]() mutable {
    clock.advance(Duration(random() % static_cast<std::uint64_t>(longest.count())));
  };
}

void Rig::run(Duration time) {
  if (!sampler) survey();
  const TimePoint end = clock.now() + time;
  for (TimePoint next = sampler->step(); next <= end; next = sampler->step()) {
    clock.advance(std::max(next - clock.now(), Duration::zero()));
    if (clock.now() > end) break;
  }
  clock.advance(std::max(end - clock.now(), Duration::zero()));
}

std::vector<std::string> Rig::counted_ports() const {
  std::vector<std::string> ids;
  for (const auto& counted : snapshot().channels) ids.push_back(counted.port->id);
  return ids;
}

const Port& Rig::port(const std::string& id) const {
  const auto found = std::ranges::find(machine_->ports, id, &Port::id);
  if (found == machine_->ports.end()) throw Error("no port " + id);
  return *found;
}

analysis::PortStatus Rig::status(const std::string& id) const {
  for (const analysis::PortStatus& port : analysis::describe(snapshot(), true).ports) {
    if (port.address == id) return port;
  }
  throw Error("the status has no row for " + id);
}

const ChannelTraffic& Rig::traffic(const std::string& id) const {
  for (const auto& counted : snapshot().channels) {
    if (counted.port->id == id) return counted;
  }
  throw Error("no traffic on " + id + ", only on: " + join(counted_ports(), " "));
}

const FlowTraffic& Rig::flow(const std::string& id, Flow flow) const { return traffic(id).flows.at(flow).value(); }

const LinkFigure& Rig::figure(const std::string& id) const {
  for (const LinkFigure& figure : snapshot().links) {
    if (figure.port->id == id) return figure;
  }
  throw Error("no figure of " + id);
}

run::Reading Rig::look() const {
  sampler->refresh();
  return run::take_reading(snapshot(), "rig", true);
}

run::Reading Rig::start_a_run() {
  for (const TimePoint asked_at = clock.now(); !source->prepare_for_a_run(asked_at);) run(1ms);
  return look();
}

std::string Rig::scrape() const { return metrics::render({snapshot(), {}, true}); }

analysis::Diagnosis Rig::diagnose() const {
  return analysis::diagnose(snapshot(), {read_kernel_release(board.procfs), read_process_names(board.procfs)});
}

std::vector<std::string> mapping_problems(const Machine& machine) {
  std::vector<std::string> texts(machine.mapping_problems.size());
  std::ranges::transform(machine.mapping_problems, texts.begin(),
                         [](const Problem& problem) { return to_string(problem); });
  return texts;
}

struct LogCapture::Sink final : spdlog::sinks::base_sink<std::mutex> {
  void sink_it_(const spdlog::details::log_msg& message) override {
    lines.emplace_back(message.payload.data(), message.payload.size());
  }
  void flush_() override {}

  std::vector<std::string> lines;
};

LogCapture::LogCapture() : sink_(std::make_shared<Sink>()) { spdlog::default_logger()->sinks().push_back(sink_); }

LogCapture::~LogCapture() { spdlog::default_logger()->sinks().pop_back(); }

std::vector<std::string> LogCapture::lines() const { return sink_->lines; }

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace pciemon::test
