#include "commands/serve.h"

#include <fmt/core.h>

#include <cerrno>

#include "config/web_config.h"
#include "host/error.h"
#include "host/log.h"
#include "host/version.h"
#include "logging.h"
#include "outputs.h"
#include "service/privilege.h"
#include "service/systemd.h"
#include "signals.h"

namespace pciemon::commands {
namespace {

struct Setup {
  config::Config config;
  http::Security security;
};

Setup read_setup(const ServeOptions& options) {
  config::Config config = options.source.load_config();
  if (!options.listen_addresses.empty()) config.listen_addresses.emplace();
  for (const auto& text : options.listen_addresses) {
    const auto address = http::parse_listen_address(text);
    if (!address)
      throw Error(fmt::format("--web.listen-address: expected {}, found '{}'", http::kListenAddressForm, text));
    config.listen_addresses->push_back(*address);
  }
  if (!options.web_config_file.empty()) config.web_config_file = options.web_config_file;
  if (!options.textfile.empty()) config.textfile = options.textfile;
  if (!options.log_level.empty()) config.log_level = options.log_level;
  if (!options.log_format.empty()) config.log_format = options.log_format;
  auto security = config.web_config_file.empty() ? http::Security{} : config::load_web_config(config.web_config_file);
  return {std::move(config), std::move(security)};
}

std::vector<Descriptor> open_sockets(const config::Config& config, bool must_be_activated) {
  std::vector<Descriptor> sockets = service::activated_sockets();
  if (!sockets.empty()) return sockets;
  if (must_be_activated) throw Error("--web.systemd-socket: systemd passed no socket; start pciemon.socket instead");
  for (const auto& address : config.addresses_to_open()) sockets.push_back(http::listen_on(address));
  return sockets;
}

std::string describe(const sampling::Snapshot& snapshot) {
  if (!snapshot.counters_up) return printable(snapshot.trouble);
  return fmt::format("counting {} ports on {}", snapshot.traffic.size(), snapshot.machine->uncore.generation->name);
}

// Returns the configuration that is now in force.
config::Config reload(const ServeOptions& options, const config::Config& running, Monitor& monitor, Outputs& outputs) {
  Setup setup;
  try {
    setup = read_setup(options);
  } catch (const Error& error) {
    const char* remedy = error.error_number() == EACCES ? "; a reload reads as the daemon's own user, not as root" : "";
    log::error(fmt::format("reload refused, and the old configuration stays: {}{}", error.what(), remedy));
    return running;
  }
  const auto deferred = config::keep_what_needs_a_restart(running, setup.config);
  configure_logging(setup.config.log_level, setup.config.log_format);
  monitor.reconfigure(setup.config);
  outputs.secure(setup.security);
  if (!deferred.empty()) log::warning("restart needed to apply " + join(deferred, ", "));
  log::info("reloaded the configuration");
  return setup.config;
}

}  // namespace

int serve(const ServeOptions& options, const Environment& environment) {
  const Setup setup = read_setup(options);
  if (options.check_config) {
    fmt::print("{}: ok\n",
               options.source.config_file.empty() ? "the default configuration" : options.source.config_file);
    return 0;
  }
  config::Config config = setup.config;
  configure_logging(config.log_level, config.log_format);
  const Signals signals{SIGINT, SIGTERM, SIGHUP, SIGPIPE};
  std::vector<Descriptor> sockets = open_sockets(config, options.systemd_socket);
  Monitor monitor(environment, config);

  // Nothing from the network has been read so far, and no thread has started.
  const std::string user = service::drop_privilege();
  if (monitor.simulated()) log::warning("--demo: all data is simulated");
  log::info(fmt::format("pciemon {} runs as {}, with no capabilities", version(), user));
  std::string status = describe(*monitor.snapshot());
  if (monitor.snapshot()->counters_up) log::info(status);
  monitor.start();
  LoadSchedule load(config.load);
  Outputs outputs(monitor, load, std::move(sockets), setup.security, config.textfile);
  service::notify("READY=1\nSTATUS=" + status);

  while (!monitor.needs_restart()) {
    const int signal = signals.wait(std::chrono::seconds(1)).value_or(0);
    if (signal == SIGINT || signal == SIGTERM) {
      service::notify("STOPPING=1");
      return 0;
    }
    if (signal == SIGHUP) {
      service::notify("RELOADING=1");
      config = reload(options, config, monitor, outputs);
      load.reconfigure(config.load);
      service::notify("READY=1");
    }
    monitor.watch();
    load.tend();
    outputs.tend();
    if (monitor.alive()) service::notify("WATCHDOG=1");
    if (std::string now = describe(*monitor.snapshot()); now != status) {
      status = std::move(now);
      service::notify("STATUS=" + status);
    }
  }
  log::warning(
      "a socket or counter unit came online, and its events cannot be opened without privilege: exiting, to be "
      "restarted");
  return kExitForRestart;
}

}  // namespace pciemon::commands
