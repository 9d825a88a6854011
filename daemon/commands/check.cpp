#include <fmt/format.h>

#include "commands/commands.h"
#include "commands/device_loads.h"
#include "commands/shared_flags.h"
#include "host/error.h"
#include "host/system.h"
#include "host/whole_file.h"
#include "record/baseline.h"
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
  double tolerance = 0.2;
  Duration duration = std::chrono::milliseconds(1500);
  bool json = false;
};

std::optional<double> parse_tolerance(std::string_view text) {
  const auto share = parse_quantity(text);
  return share && share->unit == "%" && share->value >= 0 && share->value <= 100 ? std::optional(share->value / 100)
                                                                                 : std::nullopt;
}

// Loads the devices one after another, and looks at the links meanwhile.
class NodeTrial {
 public:
  NodeTrial(const CheckOptions& options, Environment environment)
      : duration_(options.duration),
        can_load_(options.source.is_this_machine()),
        settings_(options.source.load_config().topology),
        environment_(std::move(environment)),
        surveyor_(environment_.surveyor()),
        before_(surveyor_.survey(settings_)),
        loaded_(before_) {}

  // A baseline knows better than the daemon's memory which devices there should be.
  analysis::TriedNode run(bool has_baseline) {
    analysis::TriedNode node{read_host_name(*environment_.procfs), utc_time_now(), {}, {}};
    load::DiskOptions all_drives{{}};
    std::size_t drives = 0;
    for (const KnownDevice& known : before_->known_devices) {
      if (known.is_missing && has_baseline) continue;
      analysis::TriedDevice& tried = node.devices.emplace_back(analysis::TriedDevice{known, {}});
      if (known.is_missing) continue;
      const auto load = can_load_ ? load_for(*environment_.sysfs, device_at(known.address)) : std::nullopt;
      if (load) tried.alone = measure(*load);
      tried.links = analysis::links_of(known.address, *before_, *loaded_, tried.alone.bytes_per_second.has_value());
      const auto* disks = tried.alone.bytes_per_second ? std::get_if<load::DiskOptions>(&*load) : nullptr;
      if (disks == nullptr) continue;
      all_drives.paths.insert(all_drives.paths.end(), disks->paths.begin(), disks->paths.end());
      ++drives;
    }
    if (drives > 1) node.drives_together = measure(all_drives);
    return node;
  }

 private:
  [[nodiscard]] const pci::Device& device_at(pci::Address address) const {
    for (const Port& port : before_->ports) {
      const auto device = std::ranges::find(port.devices, address, &pci::Device::address);
      if (device != port.devices.end()) return *device;
    }
    throw Error(to_string(address) + " is on no port");
  }

  // The best of three slices, so that a hiccup fails no node. The look at the links disturbs only the first.
  analysis::Ceiling measure(const load::KernelOptions& options) {
    constexpr int kSlices = 3;
    bool has_looked = false;
    const auto look_once = [&](const std::string& /*row*/, double done) {
      if (done >= 0.5 && !std::exchange(has_looked, true)) loaded_ = surveyor_.survey(settings_);
      return true;
    };
    try {
      double best = 0;
      for (int slice = 0; slice < kSlices; ++slice) {
        const load::Report report =
            load::run_kernel(options, {.threads = 1, .duration = duration_ / kSlices}, look_once);
        // Of disks, the last row is their total. Of a GPU, the slower direction counts.
        const bool is_gpu = std::holds_alternative<load::GpuOptions>(options);
        best = std::max(best, is_gpu ? std::ranges::min(report.rows, {}, &load::Row::bytes_per_second).bytes_per_second
                                     : report.rows.back().bytes_per_second);
      }
      return {best, "", false};
    } catch (const Error& error) {
      // Many good hosts have GPUs and no OpenCL. A drive that cannot be read is another matter.
      const char* remedy = error.problem().kind == Problem::Kind::kPrivilege ? "; run this as root" : "";
      return {std::nullopt, printable(error.what()) + remedy, std::holds_alternative<load::DiskOptions>(options)};
    }
  }

  Duration duration_;
  bool can_load_;
  topology::Settings settings_;
  Environment environment_;
  topology::Surveyor surveyor_;
  std::shared_ptr<const Machine> before_;
  std::shared_ptr<const Machine> loaded_;
};

std::vector<KnownDevice> devices_of(const analysis::TriedNode& node) {
  std::vector<KnownDevice> devices(node.devices.size());
  std::ranges::transform(node.devices, devices.begin(), &analysis::TriedDevice::device);
  return devices;
}

int run_check(const CheckOptions& options) {
  configure_logging("off", "text");
  const auto baseline =
      options.baseline_file.empty() ? std::nullopt : std::optional(record::load_baseline(options.baseline_file));
  Environment environment = options.source.environment();
  environment.recorded_probe.emplace();  // the mapping plays no part here
  const analysis::TriedNode node = NodeTrial(options, environment).run(baseline.has_value());
  if (!baseline && node.devices.empty()) throw Error("no device is behind a root port, so there is nothing to check");

  std::optional<analysis::BaselineMatch> match;
  if (baseline) {
    match.emplace(analysis::BaselineMatch{*baseline, topology::find_successors(devices_of(*baseline), devices_of(node)),
                                          options.tolerance});
  }
  const auto rows = analysis::judge_node(node, match ? &*match : nullptr);
  ReportFile("").write((options.json ? views::check_json : views::check_text)(node, rows, environment.simulated));
  if (options.save_file.empty()) return has_passed(rows) ? 0 : 1;
  if (!has_passed(rows))
    throw Error("a node that fails is no baseline; if a slot is wired narrow, give it 'lanes' in the configuration");
  replace_file(options.save_file, record::baseline_text(node), "");
  fmt::print(stderr, "pciemon: saved the baseline in {}\n", options.save_file);
  return 0;
}

}  // namespace

void add_check(CLI::App& app, int& status) {
  const auto options = std::make_shared<CheckOptions>();
  auto* command = app.add_subcommand("check", "Accept or fail this node, by itself or against a good one's baseline");
  add_source_flags(*command, options->source);
  auto* baseline =
      command->add_option("baseline,--baseline", options->baseline_file, "Compare the node with this baseline");
  baseline->type_name("FILE");
  command->add_option("--save", options->save_file, "If the node passes, save it as a baseline in this file")
      ->type_name("FILE")
      ->excludes(baseline);
  add_parsed_flag(*command, "--tolerance", options->tolerance, parse_tolerance, "a share such as 10%",
                  "How far a measured ceiling may fall short of the baseline's (default: 20%)")
      ->type_name("PERCENT");
  add_duration_flag(*command, "--duration", options->duration, "Load each device for this long (default: 1.5s)");
  command->add_flag("--json", options->json, "Print JSON instead of a table");
  command->footer(
      "It reads each drive alone and then all together, and never writes to one. Run it on an idle node.\n"
      "It exits with 1 if the node fails. Examples:\n"
      "    sudo pciemon check --save good.json\n"
      "    sudo pciemon check good.json");
  command->callback([options, &status] { status = run_check(*options); });
}

}  // namespace pciemon::commands
