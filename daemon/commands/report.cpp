#include <list>

#include "commands/commands.h"
#include "commands/shared_flags.h"
#include "host/error.h"
#include "record/recording_reader.h"
#include "runtime/report_file.h"
#include "views/run_page.h"

namespace pciemon::commands {
namespace {

struct ReportOptions {
  std::vector<std::string> files;
  analysis::Filter filter;
  std::optional<std::string> html_file;
  bool json = false;
};

void run_report(const ReportOptions& options) {
  const std::vector<std::string> files =
      options.files.empty() ? std::vector<std::string>{"run.pciemon"} : options.files;
  std::list<run::Timeline> timelines;
  std::vector<views::RunReport> reports;
  for (const std::string& file : files) {
    const run::Timeline& timeline = timelines.emplace_back(record::load_recording(file));
    const views::RunReport& report = reports.emplace_back(printable(file), timeline, options.filter);
    if (report.totals.ports.empty() && options.filter.socket)
      throw Error(file + ": no port matches; without --device and --socket, the report lists them");
  }
  for (const std::string& name : options.filter.names) {
    const auto has_it = [&](const views::RunReport& report) {
      return std::ranges::any_of(report.totals.ports, [&](const run::PortTotals& port) {
        return analysis::Filter{{name}}.matches(port.path.names);
      });
    };
    if (std::ranges::none_of(reports, has_it))
      throw Error(fmt::format("no port matches '{}'; without --device, the report lists them", printable(name)));
  }
  if (options.html_file) {
    const std::string page = options.html_file->empty() ? files.back() + ".html" : *options.html_file;
    if (!page.ends_with(".html") && !page.ends_with(".htm"))
      throw Error(
          fmt::format("the page '{}' does not end in .html; name the recording before --html", printable(page)));
    save_file(page, views::run_page(reports), Readers::kOwner);
    tell_user("wrote " + page);
  }
  ReportFile("").write(options.json ? dump(views::findings_of(reports), 2) : views::findings_text(reports));
}

}  // namespace

void add_report(CLI::App& app) {
  const auto options = std::make_shared<ReportOptions>();
  auto* command = app.add_subcommand("report", "Say what limited a recorded run, or compare two");
  command->add_option("recording", options->files, "One recording, or two to compare (default: run.pciemon)")
      ->expected(1, 2)
      ->type_name("FILE");
  add_filter_flags(*command, options->filter);
  command
      ->add_option_function<std::string>(
          "--html", [options](const std::string& file) { options->html_file = file; },
          "Also write a page with the timeline, which needs no other file (default: the recording's name plus .html)")
      ->expected(0, 1)
      ->type_name("FILE");
  command->add_flag("--json", options->json, "Print JSON instead of text");
  command->footer(
      "Examples:\n"
      "    pciemon report run.pciemon --html run.html\n"
      "    pciemon report before.pciemon after.pciemon --device storage");
  command->callback([options] { run_report(*options); });
}

}  // namespace pciemon::commands
