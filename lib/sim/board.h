#pragma once

#include <functional>
#include <string>
#include <vector>

#include "host/memory_tree.h"
#include "model/flow.h"
#include "model/place.h"
#include "pci/settings.h"
#include "perf/pmu.h"

namespace pciemon::sim {

/// The simulated CPUs. Nothing here comes from the generation table, so that a mistake in that table shows.
struct Processor {
  unsigned model = 0x6a;
  std::vector<int> units{0, 1, 2, 3, 4, 5};
  int parts = 8;
  bool has_die_files = true;
  unsigned die_type = 0;  ///< Of Sapphire Rapids: 3 for XCC, 1 for MCC.
  int sockets = 2;
  int dies_per_socket = 1;
  int numa_nodes = 2;
  /// From Sapphire Rapids on, free-running unit N sees the stack at this many places after the N-th of `units`.
  int free_running_shift = 0;
  int sockets_per_chassis = 16;  ///< The registers number the sockets of each chassis from 0.
  int memory_channels = 0;       ///< Of each socket, like the slices of the cache.
  int cache_slices = 0;
  bool has_ring_ports = false;  ///< The units uncore_irp_N.
  unsigned family = 6;          ///< Any other is AMD's. Its `units` are root complexes, which one PMU counts.

  [[nodiscard]] bool is_amd() const { return family != 6; }
  [[nodiscard]] bool is_before_sapphire_rapids() const { return model < 0x8f; }
  [[nodiscard]] bool is_xeon6() const { return model == 0xad || model == 0xaf; }
  /// The stack whose traffic `uncore_iio_free_running_N` sees, if there is one.
  [[nodiscard]] std::optional<int> unit_of_free_running(int number) const;
};

Processor genoa(int sockets);
Processor turin(int sockets);

inline constexpr int kCpusPerDie = 4;
inline constexpr std::uint32_t kIioTypes = 100;  ///< A PMU's type is one of these plus its number.
inline constexpr std::uint32_t kFreeRunningTypes = 200;
inline constexpr std::uint32_t kUpiTypes = 300;
inline constexpr std::uint32_t kMemoryTypes = 400;
inline constexpr std::uint32_t kSliceTypes = 500;
inline constexpr std::uint32_t kRingPortTypes = 700;
inline constexpr std::uint32_t kFabricType = 900;
inline constexpr int kUpiLinks = 3;

struct Card {
  std::uint16_t vendor_id = 0x8086;
  std::uint16_t device_id = 0;
  std::uint32_t class_code = 0;
  int generation = 0;  ///< The best link it supports; 0 for a function without one.
  int lanes = 0;
};

/// What a function with a link has at first.
inline constexpr pci::FunctionSettings kUsualSettings{256, 256, 512, true, true};

inline Card bridge(int generation, int lanes) { return {0x8086, 0x347a, 0x060400, generation, lanes}; }

/// Parses an address that the simulator or a test spells out. Throws Error.
pci::Address address(std::string_view text);

/// A sysfs in which reading configuration space has an effect, and whose counter files follow the clock.
class Sysfs final : public MemoryTree {
 public:
  [[nodiscard]] std::optional<std::string> read(const std::string& path) const override {
    const auto live = live_files.find(path);
    return live != live_files.end() ? live->second() : MemoryTree::read(path);
  }
  void read_repeatedly(const std::string& path, unsigned times) const override { on_read(path, times); }

  std::function<void(const std::string& path, unsigned times)> on_read = [](const std::string&, unsigned) {};
  std::unordered_map<std::string, std::function<std::optional<std::string>()>> live_files;
};

/// Writes what Linux would show of a server in sysfs.
class Board {
 public:
  explicit Board(Processor processor);

  /// `sad` is the stack's number in the address decoder, which matters only where registers tell the bus.
  void add_stack(const StackId& stack, pci::Bus bus, unsigned sad = 0);
  /// On a root bus, or with `vmd` on that controller's.
  void add(pci::Address at, const Card& card, std::optional<pci::Address> vmd = std::nullopt);
  /// Below a bridge. If both have a link, it trains to the best that they allow.
  void plug(pci::Address parent, pci::Address at, const Card& card);
  void unplug(pci::Address at) { sysfs.remove(pci::sysfs_path(at)); }
  /// Sets the state of the link above a device, at both ends.
  void train(pci::Address device, int generation, int lanes);
  void set(pci::Address at, const std::string& file, std::string_view text);
  /// Gives a function a disk, interface or RDMA device, whose counters show what `moved` returns.
  void add_class_device(pci::Address at, std::string_view subsystem, const std::string& name,
                        const std::function<double(Direction)>& moved);
  /// Writes the PCI Express capability and the Access Control Services into a function's configuration space.
  void configure(pci::Address at, const pci::FunctionSettings& settings);
  void set_errors(pci::Address at, int correctable);
  /// Gives a device one interrupt on each of these CPUs.
  void route_interrupts(pci::Address at, const std::vector<int>& cpus);
  /// Has SMBIOS list memory modules of this speed, in MT/s.
  void set_memory_speed(std::uint32_t megatransfers);
  void set_cpu_online(int cpu, bool online);
  /// Leaves only what a process without CAP_SYS_ADMIN sees of PCI configuration space.
  void hide_registers();

  [[nodiscard]] const Processor& processor() const { return processor_; }
  [[nodiscard]] Die die_of_cpu(int cpu) const;

  Sysfs sysfs;
  MemoryTree procfs;

 private:
  struct Installed {
    Card card;
    std::optional<pci::Address> parent;
    std::string path;
  };

  void add_uncore();
  void add_fabric();
  void route_to_complex(const StackId& stack, pci::Bus bus);
  void add_pmu(const std::string& name, std::uint32_t type);
  void install(pci::Address at, Installed installed);
  void write_link(pci::Address at, std::string_view which, int generation, int lanes);
  void write_cpumasks();

  Processor processor_;
  int next_irq_ = 100;
  unsigned next_bus_range_ = 0;
  std::vector<bool> online_;
  std::vector<std::string> pmus_;
  std::map<pci::Address, Installed> installed_;
  std::map<int, pci::Address> bus_register_of_socket_;
};

}  // namespace pciemon::sim
