#include <algorithm>

#include "commands/commands.h"
#include "commands/shared_flags.h"
#include "host/error.h"
#include "http/client.h"
#include "runtime/event_loop.h"
#include "runtime/logging.h"
#include "runtime/monitor.h"
#include "views/status_json.h"
#include "views/terminal.h"

namespace pciemon::commands {
namespace {

using views::Terminal;

struct TopOptions {
  SourceOptions source;
  DaemonPlace daemon;  ///< Where to read from. Otherwise this host's daemon, if there is one.
  views::TopChoices choices;
};

// A daemon's status, or that of a monitor of our own.
class StatusSource {
 public:
  explicit StatusSource(const TopOptions& options) : socket_(options.daemon.socket), daemon_(options.daemon.address) {
    config::Config config = options.source.load_config();
    config.nvml = true;
    if (!options.daemon.is_given() && !options.daemon.local) socket_ = options.source.socket_of_running_daemon(config);
    const auto own = config.addresses_to_open();
    if (!daemon_ && socket_.empty() && !options.daemon.local && options.source.is_this_machine() && !own.empty())
      daemon_ = own.front();
    try {
      if (daemon_ || !socket_.empty()) ask_daemon();  // to see whether it answers
    } catch (const Error& error) {
      if (options.daemon.is_given() || (error.error_number() != ECONNREFUSED && error.error_number() != EACCES)) throw;
      daemon_.reset();
      socket_.clear();
    }
    if (daemon_ || !socket_.empty()) return;
    Environment environment = options.source.environment();
    environment.holders.looks_at_processes = ::geteuid() == 0;
    monitor_.emplace(std::move(environment), config).start();
  }

  analysis::Status refresh() {
    if (monitor_) {
      monitor_->watch();
      return analysis::describe(*monitor_->snapshot(), monitor_->simulated());
    }
    try {
      return ask_daemon();
    } catch (const Error& error) {
      return {.trouble = error.what()};  // old figures would look like new ones
    }
  }

  [[nodiscard]] std::string description() const {
    return monitor_ ? "counting by itself" : "from the daemon at " + (daemon_ ? to_string(*daemon_) : socket_);
  }

 private:
  analysis::Status ask_daemon() const {
    constexpr std::string_view kPath = "/api/status";
    return views::status_from_json(daemon_ ? http::get(*daemon_, kPath) : http::get_local(socket_, kPath));
  }

  std::string socket_;
  std::optional<http::ListenAddress> daemon_;
  std::optional<Monitor> monitor_;
};

void type_filter(int key, views::TopChoices& choices) {
  constexpr int kEscape = 0x1b;
  if (key == kEscape) choices.search.clear();
  if (key == kEscape || key == '\n') choices.typing = false;
  if (key == Terminal::kErase && !choices.search.empty()) choices.search.pop_back();
  if (key >= ' ' && key <= '~') choices.search += static_cast<char>(key);
}

// Returns false to quit.
bool take_key(int key, std::size_t page, views::TopChoices& choices) {
  if (choices.typing) {
    type_filter(key, choices);
    return true;
  }
  if (key == '/') choices.search.clear();
  choices.typing = key == '/';
  if (key == 'd') {
    using views::DeviceRows;
    const DeviceRows now = choices.device_rows;
    choices.device_rows = now == DeviceRows::kBusyOnes ? DeviceRows::kAll
                          : now == DeviceRows::kAll    ? DeviceRows::kNone
                                                       : DeviceRows::kBusyOnes;
  }
  if (key == 's') {
    const auto next = std::ranges::find(views::kSortKeys, choices.sort) + 1;
    choices.sort = next == views::kSortKeys.end() ? views::kSortKeys.front() : *next;
  }
  if (key == Terminal::kDown || key == Terminal::kPageDown) choices.scroll += key == Terminal::kDown ? 1 : page;
  if (key == Terminal::kUp || key == Terminal::kPageUp)
    choices.scroll -= std::min(choices.scroll, key == Terminal::kUp ? 1 : page);
  return key != 'q';
}

void run_top(const TopOptions& options) {
  constexpr Duration kRefresh = std::chrono::milliseconds(500);
  configure_logging("off", "text");  // the screen shows what matters, and a log line would tear it
  EventLoop loop{SIGINT, SIGTERM, SIGHUP};
  StatusSource source(options);
  const Terminal terminal;
  views::TopChoices choices = options.choices;
  analysis::Status status = source.refresh();
  // Reading the keys also lets ncurses notice a new size of the terminal.
  const auto take_keys_and_draw = [&] {
    while (const auto key = terminal.read_key()) {
      if (!take_key(*key, terminal.rows() / 2, choices)) loop.stop();
    }
    terminal.draw(views::lay_out_top(status, source.description(), choices, terminal.columns(), terminal.rows()));
  };
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) loop.on_signal(signal, [&] { loop.stop(); });
  loop.on_readable(STDIN_FILENO, take_keys_and_draw);
  loop.every(kRefresh, [&] {
    status = source.refresh();
    take_keys_and_draw();
  });
  terminal.draw(views::lay_out_top(status, source.description(), choices, terminal.columns(), terminal.rows()));
  loop.run();
}

}  // namespace

void add_top(CLI::App& app) {
  const auto options = std::make_shared<TopOptions>();
  auto* command = app.add_subcommand("top", "Show a live table of each port's traffic");
  add_source_flags(*command, options->source);
  add_filter_flags(*command, options->choices.filter);
  command->add_option("--sort", options->choices.sort, "Sort the rows by this column (default: port)")
      ->type_name("COLUMN")
      ->transform(CLI::IsMember(views::kSortKeys, CLI::ignore_case));
  add_row_flags(*command, options->choices.device_rows);
  add_daemon_flags(*command, options->daemon);
  command->footer(
      "Press q to quit, d for more or fewer devices, s to change the order and / to filter. Example:\n"
      "    pciemon top --sort use --socket 1");
  command->callback([options] { run_top(*options); });
}

}  // namespace pciemon::commands
