#include "commands/node_trial.h"

#include <filesystem>

#include "commands/device_loads.h"
#include "host/error.h"
#include "host/system.h"

namespace pciemon::commands {
namespace {

class NodeTrial {
 public:
  NodeTrial(const Environment& environment, const TrialOptions& options)
      : environment_(environment), options_(options), surveyor_(environment.surveyor()), before_(look()) {}

  analysis::TriedNode run() && {
    analysis::TriedNode node{read_host_name(*environment_.procfs), utc_time_now(), {}, {}};
    std::vector<std::shared_ptr<const Machine>> while_loaded;
    for (const KnownDevice& known : before_->known_devices) {
      analysis::TriedDevice& tried = node.devices.emplace_back(analysis::TriedDevice{known, {}});
      if (!known.is_missing) load_alone(tried);
      while_loaded.push_back(tried.alone.bytes_per_second ? loaded_ : nullptr);
    }
    if (drives_ > 1) node.drives_together = measure(all_drives_);
    const auto after = look();
    for (std::size_t i = 0; i < node.devices.size(); ++i) {
      analysis::TriedDevice& tried = node.devices[i];
      if (!tried.device.is_missing)
        tried.links = analysis::links_of(tried.device.address, {before_.get(), while_loaded[i].get(), after.get()});
    }
    return node;
  }

 private:
  std::shared_ptr<const Machine> look() { return surveyor_.survey(options_.settings); }

  [[nodiscard]] std::pair<const Port&, const pci::Device&> device_at(pci::Address address) const {
    for (const Port& port : before_->ports) {
      const auto device = std::ranges::find(port.devices, address, &pci::Device::address);
      if (device != port.devices.end()) return {port, *device};
    }
    throw Error(to_string(address) + " is on no port");
  }

  void load_alone(analysis::TriedDevice& tried) {
    const auto [port, device] = device_at(tried.device.address);
    tried.traits = analysis::traits_of(port, device);
    tried.disks = fixed_disks_of(*environment_.sysfs, device).size();
    const auto kernel = load_for(*environment_.sysfs, device);
    if (kernel) tried.alone = measure(*kernel);
    if (!kernel && device.device_class == pci::DeviceClass::kStorage) tried.alone.why_not = "it has no disk";
    if (const auto* disks = kernel ? std::get_if<load::DiskOptions>(&*kernel) : nullptr;
        disks != nullptr && tried.alone.bytes_per_second) {
      all_drives_.paths.insert(all_drives_.paths.end(), disks->paths.begin(), disks->paths.end());
      ++drives_;
    }
  }

  analysis::Ceiling measure(const load::KernelOptions& kernel) {
    if (!options_.can_load) return {std::nullopt, "a device can be loaded only through /sys itself", false};
    try {
      return {best_of_three_slices(kernel), "", false};
    } catch (const Error& error) {
      if (error.problem().kind == Problem::Kind::kUnavailable || error.problem().kind == Problem::Kind::kNotReady)
        return {std::nullopt, printable(error.what()), false};  // many good hosts have GPUs and no OpenCL
      const bool lacks_privilege = error.problem().kind == Problem::Kind::kPrivilege;
      return {std::nullopt, printable(error.what()) + (lacks_privilege ? "; run this as root" : ""), !lacks_privilege,
              lacks_privilege};
    }
  }

  // So a hiccup fails no node, and the look at the links disturbs only the first slice.
  double best_of_three_slices(load::KernelOptions kernel) {
    constexpr int kSlices = 3;
    loaded_ = nullptr;
    const auto look_once = [&](const std::string& /*row*/, double done) {
      if (done >= 0.5 && !loaded_) loaded_ = look();
      return true;
    };
    double best = 0;
    for (int slice = 0; slice < kSlices; ++slice) {
      const auto rows =
          load::run_kernel(kernel, {.threads = 1, .duration = options_.duration / kSlices}, look_once).rows;
      if (auto* disks = std::get_if<load::DiskOptions>(&kernel)) {
        const load::Row& total = rows.back();
        best = std::max(best, total.bytes_per_second);
        // What has been read once might come from a drive's or a controller's cache.
        disks->first_byte += static_cast<std::size_t>(total.details.at("bytes"));
        all_drives_.first_byte = std::max(all_drives_.first_byte, disks->first_byte);
      } else {
        const load::Row slower_direction = std::ranges::min(rows, {}, &load::Row::bytes_per_second);
        best = std::max(best, slower_direction.bytes_per_second);
      }
    }
    return best;
  }

  const Environment& environment_;
  const TrialOptions& options_;
  topology::Surveyor surveyor_;
  std::shared_ptr<const Machine> before_;
  std::shared_ptr<const Machine> loaded_;
  load::DiskOptions all_drives_{{}};
  std::size_t drives_ = 0;
};

}  // namespace

analysis::TriedNode try_node(const Environment& environment, const TrialOptions& options) {
  return NodeTrial(environment, options).run();
}

}  // namespace pciemon::commands
