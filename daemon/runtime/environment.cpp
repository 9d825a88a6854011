#include "runtime/environment.h"

#include <sys/stat.h>

#include <cerrno>
#include <mutex>
#include <random>

#include "devices/impatient_tree.h"
#include "fabric/finder.h"
#include "fabric/gauges.h"
#include "fabric/source.h"
#include "host/error.h"
#include "host/log.h"
#include "iio/counting/source.h"
#include "iio/gauges.h"
#include "iio/placement/finder.h"
#include "perf/kernel_perf.h"
#include "record/device_list.h"
#include "record/mapping_state.h"
#include "record/proof_file.h"

namespace pciemon {
namespace {

class NoCounters final : public perf::Perf {
 public:
  std::unique_ptr<perf::Group> open(const perf::Pmu& /*pmu*/, int /*cpu*/, std::span<const perf::Event> /*events*/,
                                    perf::Priority /*priority*/) override {
    throw refusal();
  }
  void reserve(std::size_t /*events*/) override { throw refusal(); }

 private:
  static Error refusal() { return Error("a capture describes a machine, and holds none of its traffic"); }
};

class SimulatedGpus final : public devices::GpuCounts {
 public:
  explicit SimulatedGpus(std::shared_ptr<const sim::Server> server) : server_(std::move(server)) {}

  std::set<pci::Address> follow(const devices::GpuRates& gpus) override {
    std::set<pci::Address> counted;
    for (const auto& gpu : gpus) {
      if (server_->gpu_traffic.contains(gpu.first)) counted.insert(gpu.first);
    }
    return counted;
  }

  void ask() override {
    const std::lock_guard lock(mutex_);
    const TimePoint now = real_clock().now();
    const double from = to_seconds(std::exchange(asked_at_, now) - started_);
    const double until = to_seconds(now - started_);
    latest_.clear();
    for (const auto& [address, traffic] : server_->gpu_traffic) {
      DeviceTraffic& count = latest_.emplace_back(DeviceTraffic{.address = address, .read_at = now});
      for (const Direction direction : kDirections) {
        count.bytes.at(direction) = traffic.at(direction).moved(until);
        count.bytes_per_second.at(direction) =
            (count.bytes.at(direction) - traffic.at(direction).moved(from)) / (until - from);
      }
      count.by_source[kNvmlCounter] = count.bytes;
    }
  }

  void wait(Duration /*patience*/) override {}

  std::vector<DeviceTraffic> traffic() override {
    const std::lock_guard lock(mutex_);
    return latest_;
  }

 private:
  std::shared_ptr<const sim::Server> server_;
  TimePoint started_ = real_clock().now();
  TimePoint asked_at_ = started_;
  std::mutex mutex_;
  std::vector<DeviceTraffic> latest_;
};

template <typename Read>
auto read_from_capture(Read read) {
  try {
    return read();
  } catch (const nlohmann::json::exception& error) {
    throw Error(printable(std::string("the capture's mapping is damaged: ") + error.what()));
  }
}

void recall_from(const std::shared_ptr<const record::Capture>& capture, topology::Surveyor& surveyor) {
  surveyor.recall_with([capture](const Machine& machine) {
    return read_from_capture([&] { return record::findings_from(capture->traffic_findings, machine); });
  });
  surveyor.recall_proofs_with([capture](const Machine& machine) {
    return read_from_capture([&] { return record::proofs_from(capture->proofs, machine); });
  });
}

}  // namespace

std::unique_ptr<topology::PortFinder> Environment::port_finder(const FileTree& files) const {
  if (fabric::is_the_source_for(files)) return fabric::make_port_finder(files);
  if (!recorded_probe) return iio::make_port_finder(files, iio::live_prober(*sysfs, *perf, std::random_device()()));
  return iio::make_port_finder(files, [result = *recorded_probe](const Machine& /*machine*/) { return result; });
}

std::unique_ptr<sampling::Source> Environment::source(const sampling::Settings& settings) const {
  if (fabric::is_the_source_for(*sysfs))
    return std::make_unique<fabric::FabricSource>(*sysfs, *perf, real_clock(), settings);
  return std::make_unique<iio::IioSource>(*sysfs, *perf, real_clock(), settings, std::random_device()());
}

std::unique_ptr<verify::Gauges> Environment::gauges(const Machine& machine) const {
  if (fabric::is_the_source_for(*sysfs)) return fabric::make_gauges(*perf, machine);
  return iio::make_gauges(*sysfs, *perf, machine);
}

std::unique_ptr<devices::GpuCounts> Environment::gpu_counts() const {
  return server ? std::make_unique<SimulatedGpus>(server) : devices::counts_from_nvml(real_clock());
}

topology::SlowFiles Environment::slow_files() const {
  return {std::make_shared<devices::ImpatientTree>(sysfs), std::make_shared<devices::ImpatientTree>(procfs)};
}

topology::Surveyor Environment::surveyor() const {
  topology::Surveyor surveyor(*sysfs, *procfs, port_finder(*sysfs));
  surveyor.read_slow_files_from(slow_files());
  if (capture && !capture->proofs.is_null()) recall_from(capture, surveyor);
  if (!holders.procfs_root.empty()) surveyor.find_holders_with(holders);
  if (server) surveyor.find_holders_with(topology::HolderFinder{.simulated_list = server->holders});
  if (state_folder.empty()) return surveyor;
  surveyor.recall_proofs_with(
      [file = record::ProofFile(state_folder, *sysfs, *procfs)](const Machine& machine) mutable {
        try {
          return file.read_if_changed(machine);
        } catch (const Error& error) {
          log::warning(std::string(error.what()) + "; run 'pciemon verify' again");
          return std::optional<Proofs>();
        }
      });
  surveyor.recall_with([this](const Machine& machine) {
    try {
      return record::load_mapping_state(state_folder, machine, *procfs);
    } catch (const Error& error) {
      log::warning(std::string(error.what()) + "; the mapping will be measured again");
      return TrafficFindings{};
    }
  });
  surveyor.recall_devices_with(
      [file = record::DeviceListFile(state_folder, *sysfs)]() mutable { return file.read_if_changed(); });
  return surveyor;
}

const Clock& real_clock() {
  static const SteadyClock clock;
  return clock;
}

Environment real_environment(const std::string& sysfs_root, const std::string& procfs_root,
                             const std::string& state_folder) {
  if (struct stat status{}; ::stat((sysfs_root + "/.").c_str(), &status) != 0) {
    throw system_failure("read sysfs at " + sysfs_root, errno, "check --path.sysfs");
  }
  const auto procfs = std::make_shared<DiskTree>(procfs_root);
  return {.sysfs = std::make_shared<DiskTree>(sysfs_root),
          .procfs = procfs,
          .perf = std::make_shared<perf::KernelPerf>(*procfs),
          .state_folder = state_folder};
}

Environment captured_environment(const record::Capture& capture) {
  return {.sysfs = capture.sysfs,
          .procfs = capture.procfs,
          .perf = std::make_shared<NoCounters>(),
          .simulated = capture.simulated,
          .recorded_probe = capture.probe,
          .capture = std::make_shared<record::Capture>(capture)};
}

Environment simulated_environment(const std::shared_ptr<sim::Server>& server) {
  return {.sysfs = {server, &server->board.sysfs},
          .procfs = {server, &server->board.procfs},
          .perf = {server, &server->counters},
          .simulated = true,
          .server = server};
}

}  // namespace pciemon
