#include "commands/serve.h"

#include <fmt/core.h>

#include <list>

#include "host/error.h"
#include "host/log.h"
#include "host/version.h"
#include "http/server.h"
#include "logging.h"
#include "routes.h"
#include "signals.h"

namespace pciemon::commands {
namespace {

config::Config effective_config(const ServeOptions& options) {
  config::Config config = options.source.load_config();
  if (!options.listen_addresses.empty()) config.listen_addresses.clear();
  for (const auto& text : options.listen_addresses) {
    const auto address = http::parse_listen_address(text);
    if (!address)
      throw Error(fmt::format("--web.listen-address: expected {}, found '{}'", http::kListenAddressForm, text));
    config.listen_addresses.push_back(*address);
  }
  if (!options.log_level.empty()) config.log_level = options.log_level;
  if (!options.log_format.empty()) config.log_format = options.log_format;
  return config;
}

void log_start(const sampling::Snapshot& snapshot, bool simulated) {
  if (simulated) log::warning("--demo: all data is simulated");
  if (snapshot.traffic.empty()) return;
  log::info(fmt::format("pciemon {} counts {} ports on {}", version(), snapshot.traffic.size(),
                        snapshot.machine->uncore.generation->name));
}

}  // namespace

int serve(const ServeOptions& options, const Environment& environment) {
  const config::Config config = effective_config(options);
  if (options.check_config) {
    fmt::print("{}: ok\n",
               options.source.config_file.empty() ? "the default configuration" : options.source.config_file);
    return 0;
  }
  configure_logging(config.log_level, config.log_format);
  const Signals signals{SIGINT, SIGTERM, SIGPIPE};
  std::vector<Descriptor> sockets;
  for (const auto& address : config.listen_addresses) sockets.push_back(http::listen_on(address));

  Monitor monitor(environment, config);
  log_start(*monitor.snapshot(), monitor.simulated());
  monitor.start();
  Routes routes(monitor);
  std::list<http::Server> servers;
  for (const Descriptor& socket : sockets) {
    servers.emplace_back(socket, [&](const http::Request& request) { return routes.handle(request); });
    log::info(fmt::format("listening on http://{}/metrics", to_string(http::local_address(socket))));
  }

  while (!monitor.needs_restart()) {
    const auto signal = signals.wait(std::chrono::seconds(1));
    if (signal == SIGINT || signal == SIGTERM) return 0;
    monitor.watch();
  }
  log::warning(
      "a socket or counter unit came online, and its events cannot be opened without privilege: exiting, to be "
      "restarted");
  return kExitForRestart;
}

}  // namespace pciemon::commands
