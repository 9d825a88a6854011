// The daemon on simulated machines that --demo does not offer.
//   simulated_server SOCKETS   serves 40 busy ports a socket, on a free port of loopback
//   simulated_server idle      serves the demo without any traffic
//   simulated_server month     counts the demo for 30 simulated days, and prints its resident bytes each day

#include <fmt/format.h>

#include "iio/counting/source.h"
#include "iio/placement/finder.h"
#include "metrics/exposition.h"
#include "sampling/sampler.h"
#include "serve/service.h"
#include "support/simulation.h"
#include "topology/surveyor.h"

namespace pciemon {
namespace {

// A drive is swapped every ten minutes, so that changes of topology could leak too.
int run_a_month() {
  sim::ManualClock clock;
  const auto server = sim::make_demo_server(clock);
  topology::Surveyor surveyor(
      server->board.sysfs, server->board.procfs,
      iio::make_port_finder(server->board.sysfs, iio::live_prober(server->board.sysfs, server->counters, 1)));
  sampling::Sampler sampler(
      std::make_unique<iio::IioSource>(server->board.sysfs, server->counters, clock, sampling::Settings{}, 1), clock,
      {});
  const pci::Address drive = sim::address("91:00.0");
  for (int minute = 1; minute <= 30 * 24 * 60; ++minute) {
    if (minute % 10 == 5) server->board.unplug(drive);
    if (minute % 10 == 6) server->board.plug(sim::address("90:01.0"), drive, {0x144d, 0xa80a, 0x010802, 4, 4});
    sampler.adopt(surveyor.survey({}));
    for (const TimePoint end = clock.now() + std::chrono::minutes(1); clock.now() < end;) {
      clock.advance(sampler.step() - clock.now());
    }
    const metrics::ProcessUsage usage = metrics::read_process_usage();
    metrics::render({*sampler.snapshot(), usage, true});
    if (minute % (24 * 60) == 0) fmt::print("{:.0f}\n", usage.resident_bytes.value_or(0));
  }
  return 0;
}

int serve_simulation(const std::string& mode) {
  const std::shared_ptr server =
      mode == "idle" ? sim::make_idle_demo_server(real_clock()) : sim::make_dense_server(real_clock(), std::stoi(mode));
  serve::Setup setup;
  setup.config.listen_addresses = {{{"127.0.0.1", 0}}};
  return serve::run_service([&] { return setup; }, simulated_environment(server), false);
}

}  // namespace
}  // namespace pciemon

int main(int argc, char** argv) try {
  const std::string mode = argc == 2 ? argv[1] : "";
  return mode == "month" ? pciemon::run_a_month() : pciemon::serve_simulation(mode);
} catch (const std::exception& error) {
  std::fprintf(stderr, "simulated_server SOCKETS|idle|month: %s\n", error.what());
  return 1;
}
