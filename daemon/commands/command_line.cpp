#include "commands/commands.h"
#include "host/flags.h"
#include "host/version.h"

namespace pciemon::commands {
namespace {

constexpr int kExitUsage = 2;

constexpr const char* kIntroduction =
    "pciemon measures the bandwidth of each PCIe port of a Xeon or EPYC server, and exports it to Prometheus.\n"
    "\n"
    "It reads counters in the CPU's integrated I/O (IIO). A stack is one IIO unit, which drives 16 PCIe\n"
    "lanes. A part is the channel of one root port within a stack, and a root port is where a slot or\n"
    "drive bay attaches to the CPU. On an EPYC, a stack is a root complex, and has one part.\n";

// CLI11 would take a word such as '[0-9]' for a list and rewrite it, so it never sees the user's command.
Words split_off_user_command(int& argc, char** argv) {
  const Words words(argv, argv + argc);
  const auto mark = std::ranges::find(words, "--");
  const std::array takers{"stat", "record", "identify", "verify"};
  if (mark == words.end() || std::ranges::count(takers, words.at(1)) == 0) return {};
  argc = static_cast<int>(mark - words.begin());
  return {mark + 1, words.end()};
}

}  // namespace

int run_command_line(int argc, char** argv) {
  CLI::App app(kIntroduction, "pciemon");
  app.set_version_flag("--version", fmt::format("pciemon {}", version_and_revision()));
  app.require_subcommand(0, 1);
  int status = 0;
  const Words user_command = split_off_user_command(argc, argv);
  add_serve(app, status);
  add_top(app);
  add_stat(app, user_command, status);
  add_record(app, user_command, status);
  add_report(app);
  add_topology(app);
  add_holders(app);
  add_health(app, status);
  add_doctor(app, status);
  add_verify(app, user_command, status);
  add_check(app, status);
  add_accept(app);
  add_capture(app);
  add_identify(app, user_command, status);
  add_load(app, status);
  add_nvml_reader(app);
  // After the commands, which would inherit it.
  app.footer(
      "'pciemon COMMAND --help' lists a command's flags. Counting needs root, and --demo tries a command\n"
      "on a simulated server instead:\n"
      "    pciemon top --demo");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kExitUsage;
  }
  if (!app.get_subcommands().empty()) return status;
  fmt::print(stderr, "{}", app.help());
  return kExitUsage;
}

}  // namespace pciemon::commands
