#include "record/capture.h"

#include "commands/commands.h"
#include "commands/shared_flags.h"
#include "runtime/logging.h"
#include "runtime/report_file.h"

namespace pciemon::commands {
namespace {

struct CaptureOptions {
  SourceOptions source;
  std::string output_file;
};

void run_capture(const CaptureOptions& options) {
  configure_logging("warn", "text");  // such as that the registers could not be read without root
  Environment environment = options.source.environment();
  const auto as_known = environment.surveyor().survey({});
  environment.recorded_probe = as_known->probe;
  const std::string text =
      record::take_capture(*environment.sysfs, *environment.procfs,
                           std::bind_front(&Environment::port_finder, &environment), environment.simulated, *as_known);
  save_file(options.output_file, text);
}

}  // namespace

void add_capture(CLI::App& app) {
  const auto options = std::make_shared<CaptureOptions>();
  auto* command = app.add_subcommand("capture", "Save this machine's description in one file, for a bug report");
  add_source_flags(*command, options->source);
  command
      ->add_option("--output,file", options->output_file, "Write the capture to this file (default: standard output)")
      ->type_name("FILE");
  command->footer(
      "The file holds no traffic, serial number or host name. Example:\n"
      "    sudo pciemon capture machine.json");
  command->callback([options] { run_capture(*options); });
}

}  // namespace pciemon::commands
