#include "serve/service.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <systemd/sd-daemon.h>

#include <filesystem>

#include "analysis/link_faults.h"
#include "host/error.h"
#include "host/log.h"
#include "host/version.h"
#include "http/local_socket.h"
#include "runtime/event_loop.h"
#include "runtime/logging.h"
#include "serve/outputs.h"
#include "serve/privilege.h"
#include "serve/state_keeper.h"

namespace pciemon::serve {
namespace {

using Faults = std::map<std::pair<FaultKind, std::string>, Problem>;

// Outside systemd, this does nothing.
void notify(const std::string& state) { ::sd_notify(0, state.c_str()); }

// Those that systemd has passed in, or else the configured ones.
std::vector<Descriptor> open_sockets(const config::Config& config, bool must_be_activated) {
  std::vector<Descriptor> sockets;
  const int count = ::sd_listen_fds(1);
  for (int fd = SD_LISTEN_FDS_START; fd < SD_LISTEN_FDS_START + count; ++fd) {
    if (::sd_is_socket(fd, AF_UNSPEC, SOCK_STREAM, 1) <= 0) {
      throw Error("systemd passed a socket that does not listen for streams; use ListenStream= with Accept=no");
    }
    ::fcntl(fd, F_SETFL, O_NONBLOCK);
    sockets.emplace_back(fd);
  }
  if (!sockets.empty()) return sockets;
  if (must_be_activated) throw Error("--web.systemd-socket: systemd passed no socket; start pciemon.socket instead");
  for (const auto& address : config.addresses_to_open()) sockets.push_back(http::listen_on(address));
  return sockets;
}

// A second daemon, or one that an ordinary user starts, does without the usual socket.
std::unique_ptr<http::LocalSocket> open_local_socket(const config::Config& config) {
  if (config.local_socket)
    return config.local_socket->empty() ? nullptr : std::make_unique<http::LocalSocket>(*config.local_socket);
  try {
    make_folder_for_unprivileged_user(std::filesystem::path(config::kUsualLocalSocket).parent_path());
    return std::make_unique<http::LocalSocket>(config::kUsualLocalSocket);
  } catch (const Error& error) {
    log::info(fmt::format("stat and record cannot read from this daemon: {}", error.what()));
    return nullptr;
  }
}

std::string status_line(const Snapshot& snapshot) {
  if (!snapshot.counters_up()) return printable(to_string(snapshot.problems));
  return fmt::format("counting {} ports on {}", snapshot.channels.size(), snapshot.machine->processor.name);
}

void log_changes_of_faults(const Snapshot& snapshot, Faults& known) {
  Faults present;
  for (const Fault& fault : analysis::present_faults(snapshot)) present[{fault.kind, fault.part}] = fault.in_full();
  for (const auto& [key, problem] : present) {
    if (known.erase(key) == 0) log::warning("fault: " + to_string(problem));
  }
  for (const auto& ended : std::exchange(known, present)) log::info("fault has ended: " + summary_of(ended.second));
}

void reload(const SetupReader& read_setup, config::Config& running, Monitor& monitor, LoadSchedule& load,
            Outputs& outputs) {
  notify("RELOADING=1");
  try {
    Setup setup = read_setup();
    const auto deferred = config::keep_what_needs_a_restart(running, setup.config);
    outputs.secure(setup.security);
    running = std::move(setup.config);
    configure_logging(running.log_level, running.log_format);
    monitor.reconfigure(running);
    load.reconfigure(running.load);
    if (!deferred.empty()) log::warning("restart needed to apply " + join(deferred, ", "));
    log::info("reloaded the configuration");
  } catch (const Error& error) {
    const char* remedy = error.error_number() == EACCES ? "; a reload reads as the daemon's own user, not as root" : "";
    log::error(fmt::format("reload refused, and the old configuration stays: {}{}", error.what(), remedy));
  }
  notify("READY=1");
}

}  // namespace

int run_service(const SetupReader& read_setup, const Environment& environment, bool needs_systemd_socket) {
  Setup setup = read_setup();
  configure_logging(setup.config.log_level, setup.config.log_format);
  EventLoop loop{SIGINT, SIGTERM, SIGHUP, SIGCHLD, SIGPIPE};
  std::vector<Descriptor> sockets = open_sockets(setup.config, needs_systemd_socket);
  const auto local_socket = open_local_socket(setup.config);
  setup.config.sampling.details_on_request = local_socket != nullptr;
  Monitor monitor(environment, setup.config);
  if (!environment.state_folder.empty() && has_state_to_keep(*monitor.last_survey()))
    make_folder_for_unprivileged_user(environment.state_folder);

  // Nothing from the network has been read so far, and no thread has started.
  const std::string user = drop_privilege();
  if (monitor.simulated()) log::warning("--demo: all data is simulated");
  log::info(fmt::format("pciemon {} runs as {}, with no capabilities", version_and_revision(), user));
  if (monitor.snapshot()->counters_up()) log::info(status_line(*monitor.snapshot()));
  monitor.start();
  StateKeeper state(environment);
  LoadSchedule load(setup.config.load);
  Outputs outputs(monitor, load, std::move(sockets), setup.security, setup.config.textfile);
  std::string status = status_line(*monitor.snapshot());
  if (local_socket) outputs.serve_locally(local_socket->descriptor());
  notify("READY=1\nSTATUS=" + status);

  Faults faults;
  for (const int signal : {SIGINT, SIGTERM}) loop.on_signal(signal, [&] { loop.stop(); });
  loop.on_signal(SIGHUP, [&] { reload(read_setup, setup.config, monitor, load, outputs); });
  loop.on_signal(SIGCHLD, [&] { load.advance(); });
  loop.every(Monitor::kWatchPeriod, [&] {
    monitor.watch();
    state.keep(monitor.last_survey());
    log_changes_of_faults(*monitor.snapshot(), faults);
    load.advance();
    outputs.refresh();
    if (!monitor.stalled_part()) notify("WATCHDOG=1");
    const std::string before = std::exchange(status, status_line(*monitor.snapshot()));
    if (status != before) notify("STATUS=" + status);
    if (monitor.sampling().needs_restart()) loop.stop();
  });
  loop.run();

  if (!monitor.sampling().needs_restart()) {
    notify("STOPPING=1");
    return 0;
  }
  log::warning(
      "a socket or counter unit came online, and its events cannot be opened without privilege: exiting, to be "
      "restarted");
  return kExitForRestart;
}

}  // namespace pciemon::serve
