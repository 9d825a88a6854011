#include "commands/top.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "host/error.h"
#include "http/client.h"
#include "logging.h"
#include "monitor.h"
#include "signals.h"
#include "terminal.h"

namespace pciemon::commands {
namespace {

// A daemon's status, or that of a monitor of our own.
class Feed {
 public:
  explicit Feed(const TopOptions& options) {
    const config::Config config = options.source.load_config();
    if (!options.daemon.empty()) {
      daemon_ = http::parse_listen_address(options.daemon);
      if (!daemon_)
        throw Error(fmt::format("--daemon: expected {}, found '{}'", http::kListenAddressForm, options.daemon));
    } else if (const auto own = config.addresses_to_open();
               !options.local && options.source.is_this_machine() && !own.empty()) {
      daemon_ = own.front();
    }
    try {
      if (daemon_) status_ = views::status_from_json(http::get(*daemon_, "/api/status"));
    } catch (const Error& error) {
      if (!options.daemon.empty() || error.error_number() != ECONNREFUSED) throw;
      daemon_.reset();
    }
    if (!daemon_) monitor_.emplace(options.source.environment(), config).start();
  }

  const views::Status& refresh() {
    if (monitor_) {
      monitor_->watch();
      return status_ = views::describe(*monitor_->snapshot(), monitor_->simulated());
    }
    try {
      status_ = views::status_from_json(http::get(*daemon_, "/api/status"));
    } catch (const Error& error) {
      status_.ports.clear();  // old figures would look like new ones
      status_.trouble = error.what();
    }
    return status_;
  }

  [[nodiscard]] std::string source() const {
    return daemon_ ? "from the daemon at " + to_string(*daemon_) : "counting by itself";
  }

 private:
  std::optional<http::ListenAddress> daemon_;
  std::optional<Monitor> monitor_;
  views::Status status_;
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
  if (key == 's') {
    const auto next = std::ranges::find(views::kSortKeys, choices.sort) + 1;
    choices.sort = next == views::kSortKeys.end() ? views::kSortKeys.front() : *next;
  }
  if (key == Terminal::kDown || key == Terminal::kPageDown) choices.scroll += key == Terminal::kDown ? 1 : page;
  if (key == Terminal::kUp || key == Terminal::kPageUp)
    choices.scroll -= std::min(choices.scroll, key == Terminal::kUp ? 1 : page);
  return key != 'q';
}

}  // namespace

int top(const TopOptions& options) {
  constexpr Duration kRefresh = std::chrono::milliseconds(500);
  constexpr Duration kKeyWait = std::chrono::milliseconds(100);
  configure_logging("off", "text");  // the screen shows what matters, and a log line would tear it
  const Signals signals{SIGINT, SIGTERM, SIGHUP};
  Feed feed(options);
  const Terminal terminal;
  views::TopChoices choices = options.choices;
  views::Status status;
  for (TimePoint due; !signals.wait({});) {
    if (real_clock().now() >= due) {
      status = feed.refresh();
      due = real_clock().now() + kRefresh;
    }
    terminal.draw(views::lay_out_top(status, feed.source(), choices, terminal.columns(), terminal.rows()));
    const auto key = terminal.read_key(kKeyWait);
    if (key && !take_key(*key, terminal.rows() / 2, choices)) break;
  }
  return 0;
}

}  // namespace pciemon::commands
