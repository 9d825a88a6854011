#pragma once

#include <any>

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "host/problem.h"
#include "model/host_figure.h"
#include "model/known_device.h"
#include "model/port.h"

namespace pciemon {

struct ProcessorInfo {
  static constexpr std::string_view kUnknownName = "an unknown model";

  std::string_view name;  ///< Of its generation.
  bool is_known = false;  ///< Whether pciemon knows that generation.
  std::optional<unsigned> model{};
  std::string_view first_kernel{};  ///< The first Linux that can count on it.
  std::size_t counter_units = 0;
  int dies_per_socket = 1;
  int parts_per_stack = 1;
  bool proxies_have_their_stacks_number = false;  ///< Otherwise any free-running unit may be a stack's.
  bool is_under_hypervisor = false;
  bool mmio_reads_are_disputed = false;             ///< Some of Intel's tables say that their event counts DMA reads.
  std::string_view units_are = "uncore_iio units";  ///< What `counter_units` is the number of.
  std::string_view rounding{};                      ///< A sentence for users, if its counts exceed the payload.
};

Problem kernel_too_old(const ProcessorInfo& processor);

/// A unit of the CPU with counters of its own. Each of its `ports` is a channel: what one counter can tell apart.
struct Stack {
  StackId id;
  int cpu = 0;  ///< Any CPU of the stack's die.
  /// Whether several of its parts are, or could become, populated.
  bool may_share = false;
  /// The ports to count, as indices into Machine::ports. A single one is counted under the all-parts mask.
  std::vector<std::size_t> ports;
};

/// What `verify` has found with loads of known size. It outweighs the probe and the traffic.
struct Proofs {
  std::map<pci::Address, MeasuredPlace> places;  ///< By root port.

  /// What NVML counted for each byte of payload, by GPU. The rest is headers.
  std::map<pci::Address, double> proved_gpu_counts;
  std::set<pci::Address> to_try_again;  ///< The cards whose loads failed for a passing reason.

  // What is withheld.
  std::set<StackId> wrong_stacks;
  std::set<pci::Address> wrong_own_counts;
  std::set<HostFigure> wrong_host_figures;
  bool mmio_reads_repeat_dma_reads = false;

  bool operator==(const Proofs&) const = default;
};

/// All that a survey found, at one moment.
struct Machine {
  pci::Tree tree;
  ProcessorInfo processor;
  std::optional<Problem> why_no_counters;
  std::any counter_units;           ///< What the source needs to open its events. Nothing else knows the type.
  bool may_switch_counters = true;  ///< False if the configuration forbids all multiplexing.
  pci::ClassDevicesByFunction class_devices;
  std::vector<Port> ports;
  std::vector<Stack> stacks;  ///< Those whose die is online.
  ProbeResult probe;
  TrafficFindings traffic_findings;
  Proofs proofs;
  bool probe_refutes_published = false;  ///< It found a bus on another stack than the kernel or a table gives.
  bool are_all_holders_known = false;    ///< Every process has been looked at, so a card without a holder is free.
  std::vector<Problem> mapping_problems;
  std::optional<Problem> why_devices_are_forgotten;  ///< Then one that vanished earlier goes unnoticed.
  std::vector<KnownDevice> known_devices;            ///< Those that are there, and those that have vanished.
};

/// The devices whose traffic crosses a link of the port.
std::vector<const pci::Device*> devices_below(const Machine& machine, const Port& port, const pci::Link& link);

}  // namespace pciemon
