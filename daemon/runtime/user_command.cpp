#include "runtime/user_command.h"

namespace pciemon {
namespace {

int run_and_pass_on(const std::vector<int>& signals, EventLoop& loop, const std::vector<std::string>& words,
                    const Subprocess::Options& options) {
  // The loop keeps its handlers, so they share the child.
  const auto child = std::make_shared<Subprocess>(words, options);
  // The terminal sends Ctrl-C to the command too, and the command decides whether that ends it.
  loop.on_signal(SIGINT, [] {});
  for (const int signal : signals) loop.on_signal(signal, [child, signal] { child->send(signal); });
  loop.on_signal(SIGCHLD, [child, &loop] {
    if (child->status()) loop.stop();
  });
  loop.run();
  loop.on_signal(SIGCHLD, [] {});
  return child->status().value().as_in_a_shell();
}

// Linux queues a blocked signal even if it is ignored, as SIGHUP is under nohup.
std::vector<int> signals_that_end_a_run() {
  struct sigaction action {};
  ::sigaction(SIGHUP, nullptr, &action);
  return action.sa_handler == SIG_IGN ? std::vector{SIGTERM} : std::vector{SIGTERM, SIGHUP};
}

}  // namespace

int run_user_command(EventLoop& loop, const std::vector<std::string>& words, const Subprocess::Options& options) {
  return run_and_pass_on({SIGTERM}, loop, words, options);
}

std::optional<int> run_command_or_until_stopped(EventLoop& loop, const std::vector<std::string>& words) {
  if (!words.empty()) return run_and_pass_on(signals_that_end_a_run(), loop, words, {});
  loop.on_signal(SIGINT, [&loop] { loop.stop(); });
  for (const int signal : signals_that_end_a_run()) loop.on_signal(signal, [&loop] { loop.stop(); });
  loop.run();
  return std::nullopt;
}

}  // namespace pciemon
