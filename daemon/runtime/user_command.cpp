#include "runtime/user_command.h"

namespace pciemon {

int run_user_command(EventLoop& loop, const std::vector<std::string>& words, const Subprocess::Options& options) {
  // The loop keeps its handlers, so they share the child.
  const auto child = std::make_shared<Subprocess>(words, options);
  // The terminal sends Ctrl-C to the command too, and the command decides whether that ends it.
  loop.on_signal(SIGINT, [] {});
  loop.on_signal(SIGTERM, [child] { child->send(SIGTERM); });
  loop.on_signal(SIGCHLD, [child, &loop] {
    if (child->status()) loop.stop();
  });
  loop.run();
  loop.on_signal(SIGCHLD, [] {});
  return child->status().value().as_in_a_shell();
}

}  // namespace pciemon
