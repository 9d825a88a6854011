#include "serve/service.h"

#include <fmt/format.h>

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
#include "serve/systemd.h"

namespace pciemon::serve {
namespace {

std::vector<Descriptor> open_sockets(const config::Config& config, bool must_be_activated) {
  std::vector<Descriptor> sockets = activated_sockets();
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

// The running daemon, after it has dropped its privilege.
class Service {
 public:
  Service(const Setup& setup, const Environment& environment, Monitor& monitor, std::vector<Descriptor> sockets,
          const http::LocalSocket* local_socket)
      : config_(setup.config),
        monitor_(monitor),
        state_(environment),
        load_(config_.load),
        outputs_(monitor, load_, std::move(sockets), setup.security, config_.textfile),
        status_(status_line(*monitor.snapshot())) {
    if (local_socket != nullptr) outputs_.serve_locally(local_socket->descriptor());
    notify("READY=1\nSTATUS=" + status_);
  }

  void reload(const SetupReader& read_setup) {
    notify("RELOADING=1");
    try {
      apply(read_setup());
    } catch (const Error& error) {
      const char* remedy =
          error.error_number() == EACCES ? "; a reload reads as the daemon's own user, not as root" : "";
      log::error(fmt::format("reload refused, and the old configuration stays: {}{}", error.what(), remedy));
    }
    notify("READY=1");
  }

  void do_periodic_work() {
    monitor_.watch();
    state_.keep(monitor_.last_survey());
    log_faults();
    load_.advance();
    outputs_.refresh();
    if (!monitor_.stalled_part()) notify("WATCHDOG=1");
    if (std::string now = status_line(*monitor_.snapshot()); now != status_) {
      status_ = std::move(now);
      notify("STATUS=" + status_);
    }
  }

  void on_child_ended() { load_.advance(); }

 private:
  void log_faults() {
    std::map<std::pair<FaultKind, std::string>, Problem> faults;
    for (const Fault& fault : analysis::present_faults(*monitor_.snapshot()))
      faults[{fault.kind, fault.part}] = fault.in_full();
    for (const auto& [key, problem] : faults) {
      if (faults_.erase(key) == 0) log::warning("fault: " + to_string(problem));
    }
    for (const auto& ended : std::exchange(faults_, faults)) log::info("fault has ended: " + summary_of(ended.second));
  }

  void apply(Setup setup) {
    const auto deferred = config::keep_what_needs_a_restart(config_, setup.config);
    outputs_.secure(setup.security);
    config_ = std::move(setup.config);
    configure_logging(config_.log_level, config_.log_format);
    monitor_.reconfigure(config_);
    load_.reconfigure(config_.load);
    if (!deferred.empty()) log::warning("restart needed to apply " + join(deferred, ", "));
    log::info("reloaded the configuration");
  }

  config::Config config_;
  Monitor& monitor_;
  StateKeeper state_;
  LoadSchedule load_;
  Outputs outputs_;
  std::string status_;
  std::map<std::pair<FaultKind, std::string>, Problem> faults_;
};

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
  Service service(setup, environment, monitor, std::move(sockets), local_socket.get());

  for (const int signal : {SIGINT, SIGTERM}) loop.on_signal(signal, [&] { loop.stop(); });
  loop.on_signal(SIGHUP, [&] { service.reload(read_setup); });
  loop.on_signal(SIGCHLD, [&] { service.on_child_ended(); });
  loop.every(Monitor::kWatchPeriod, [&] {
    service.do_periodic_work();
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
