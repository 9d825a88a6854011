#include <fmt/format.h>

#include <filesystem>

#include "commands/commands.h"
#include "commands/node_trial.h"
#include "commands/shared_flags.h"
#include "host/error.h"
#include "record/baseline.h"
#include "record/device_list.h"
#include "runtime/logging.h"
#include "runtime/report_file.h"
#include "topology/known_devices.h"
#include "views/check_report.h"

namespace pciemon::commands {
namespace {

struct CheckOptions {
  SourceOptions source;
  std::string baseline_file;
  std::string save_file;
  analysis::Strictness strictness{.tolerance = 0.2};
  Duration duration = std::chrono::milliseconds(1500);
  bool json = false;
  bool shows_all = false;
};

std::optional<double> parse_tolerance(std::string_view text) {
  const auto share = parse_quantity(text);
  return share && share->unit == "%" && share->value >= 0 && share->value <= 100 ? std::optional(share->value / 100)
                                                                                 : std::nullopt;
}

// A script's unset variable must not pass for "no baseline".
std::string refuse_empty_name(const std::string& name) { return name.empty() ? "the name of the file is empty" : ""; }

// Saving replaces the name, which would remove a link or a device such as /dev/stdout.
std::string refuse_special_file(const std::string& name) {
  std::error_code unknown;
  const auto status = std::filesystem::symlink_status(name, unknown);
  return exists(status) && !is_regular_file(status) ? printable(name) + " exists, and is not a plain file" : "";
}

// Missing ones come last, so the others keep their indices.
std::vector<KnownDevice> devices_of(const analysis::TriedNode& node) {
  std::vector<KnownDevice> devices;
  for (const analysis::TriedDevice& tried : node.devices) {
    if (!tried.device.is_missing) devices.push_back(tried.device);
  }
  return devices;
}

int judge_this_node(const CheckOptions& options, bool& has_reported) {
  configure_logging("off", "text");
  const auto baseline =
      options.baseline_file.empty() ? std::nullopt : std::optional(record::load_baseline(options.baseline_file));
  Environment environment = options.source.environment();
  environment.recorded_probe.emplace();  // the mapping plays no part here
  // The survey would only log a list that it cannot use, and a missing device would pass.
  if (!baseline && !environment.state_folder.empty())
    record::DeviceListFile(environment.state_folder, *environment.sysfs).read_if_changed();
  const analysis::TriedNode node = try_node(environment, {.settings = options.source.load_config().topology,
                                                          .duration = options.duration,
                                                          .can_load = options.source.is_this_machine()});
  if (!baseline && node.devices.empty())
    throw Error("this host has no card or drive with a PCIe link, so there is nothing to check");

  std::optional<analysis::BaselineMatch> match;
  if (baseline) {
    match.emplace(
        analysis::BaselineMatch{*baseline, topology::find_successors(devices_of(*baseline), devices_of(node))});
  }
  const auto rows = analysis::judge_node(node, match ? &*match : nullptr, options.strictness);
  has_reported = true;
  ReportFile("").write(options.json ? views::check_json(node, rows, environment.simulated)
                                    : views::check_text(node, rows, environment.simulated, options.shows_all));
  if (worst_of(rows) == analysis::CheckRow::kTrouble) return kExitTrouble;
  if (options.save_file.empty()) return has_passed(rows) ? 0 : 1;
  if (!has_passed(rows)) {
    tell_user("a node that fails is no baseline; if a slot is wired narrow, give it 'lanes' in the configuration");
    return 1;
  }
  save_file(options.save_file, record::baseline_text(node));
  tell_user("saved the baseline in " + options.save_file);
  return 0;
}

int run_check(const CheckOptions& options) {
  bool has_reported = false;
  try {
    return judge_this_node(options, has_reported);
  } catch (const Error& error) {
    tell_user(error.what());
    if (options.json && !has_reported) ReportFile("").write(views::check_trouble_json(error.what()));
    return kExitTrouble;
  }
}

}  // namespace

void add_check(CLI::App& app, int& status) {
  const auto options = std::make_shared<CheckOptions>();
  auto* command = app.add_subcommand("check", "Accept or fail this node, by itself or against a good one's baseline");
  add_source_flags(*command, options->source);
  auto* baseline =
      command->add_option("baseline,--baseline", options->baseline_file, "Compare the node with this baseline");
  baseline->type_name("FILE")->check(refuse_empty_name);
  command->add_option("--save", options->save_file, "If the node passes, save it as a baseline in this file")
      ->type_name("FILE")
      ->check(refuse_empty_name)
      ->check(refuse_special_file)
      ->excludes(baseline);
  add_parsed_flag(*command, "--tolerance", options->strictness.tolerance, parse_tolerance, "a share such as 10%",
                  "How far a measured ceiling may fall short of the baseline's (default: 20%)")
      ->type_name("PERCENT");
  add_duration_flag(*command, "--duration", options->duration, "Load each device for this long (default: 1.5s)");
  command->add_flag("--strict", options->strictness.fails_what_is_skipped, "Fail what could not be checked");
  command->add_flag("--all", options->shows_all, "Also list the checks that are ok");
  command->add_flag("--json", options->json, "Print JSON instead of a table");
  command->footer(
      "It reads each drive alone and then all together, and never writes to one. Run it on an idle node.\n"
      "It exits with 1 if the node fails, and with 2 if it could not be checked. Examples:\n"
      "    sudo pciemon check --save good.json\n"
      "    sudo pciemon check good.json");
  command->callback([options, &status] { status = run_check(*options); });
}

}  // namespace pciemon::commands
