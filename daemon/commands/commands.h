#pragma once

#include <string>
#include <vector>

namespace CLI {
class App;
}

/// Each command has a file of its name, with its flags and its help. When the command runs it sets `status`, the exit
/// status, or throws Error.
namespace pciemon::commands {

using Words = std::vector<std::string>;

/// The exit status of a command that judges, when it could not: neither a pass nor a failure.
constexpr int kExitTrouble = 2;

void add_serve(CLI::App& app, int& status);
void add_top(CLI::App& app);
void add_stat(CLI::App& app, const Words& user_command, int& status);
void add_record(CLI::App& app, const Words& user_command, int& status);
void add_verify(CLI::App& app, const Words& user_command, int& status);
void add_nvml_reader(CLI::App& app);
void add_report(CLI::App& app);
void add_topology(CLI::App& app);
void add_holders(CLI::App& app);
void add_health(CLI::App& app, int& status);
void add_doctor(CLI::App& app, int& status);
void add_check(CLI::App& app, int& status);
void add_accept(CLI::App& app);
void add_capture(CLI::App& app);
void add_load(CLI::App& app, int& status);
void add_identify(CLI::App& app, const Words& user_command, int& status);

/// Parses the whole command line, runs the command, and returns the exit status. Throws Error.
int run_command_line(int argc, char** argv);

}  // namespace pciemon::commands
