#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "pci/address.h"

/// Where in the CPU a port's traffic is counted. A stack is one I/O unit of the CPU with its own counters, and a part
/// is the channel of one root port within a stack.
namespace pciemon {

/// Only Cascade Lake-AP has more than one die in a socket. NUMA nodes play no part here.
struct Die {
  int socket = 0;
  int index = 0;  ///< Within the socket.

  auto operator<=>(const Die&) const = default;
};

struct StackId {
  Die die;
  int unit = 0;  ///< The number that the kernel gives the stack's counters: the N of `uncore_iio_N`.
                 ///< On an EPYC it is the number of the root complex.

  auto operator<=>(const StackId&) const = default;
};

/// "socket0/stack3", "socket0/stack3/part4", or "socket0/die1/stack3" for a socket's second die.
std::string to_string(const StackId& stack, std::optional<int> part = std::nullopt);

/// The name of a channel without a root port: "socket0/stack3/part4", or "socket0/stack3/all".
std::string name_of_place(const StackId& stack, std::optional<int> part);

/// As the configuration takes it: "{socket: 0, stack: 3, part: 4}".
std::string as_setting(const StackId& stack, int part);

/// The source from which a port's stack and part are known.
enum class Mapping { kKernel, kRegisters, kMeasured, kConfig, kUnknown };

std::string_view to_string(Mapping mapping);

/// How far it is known that a channel counts the port whose name it has.
enum class Trust {
  kConfirmed,    ///< A measurement says so, or there is nothing to confirm.
  kUnconfirmed,  ///< A table or the configuration says so.
  kDoubted,      ///< There is evidence against it, so the channel no longer has the port's name.
};
inline constexpr std::array<std::string_view, 3> kTrustNames{"confirmed", "unconfirmed", "doubted"};

inline std::string_view to_string(Trust trust) { return kTrustNames.at(static_cast<std::size_t>(trust)); }

struct MeasuredPlace {
  StackId stack;
  /// Absent if the probe cannot tell parts apart: one part counted several root ports, or several parts counted one.
  std::optional<int> part;

  bool operator==(const MeasuredPlace&) const = default;
};

struct ProbeResult {
  std::map<pci::Address, MeasuredPlace> places;          ///< Only those for which the evidence was unambiguous.
  std::string why_incomplete = "the probe has not run";  ///< Why a function may be missing from `places`.
  std::uint64_t reads = 0;
  std::uint64_t perf_calls = 0;
};

/// The counter at this place cannot be that of its port: it lacks the card's bytes, or has more than the link carries.
struct Doubt {
  MeasuredPlace place;
  bool is_of_a_table = false;  ///< The place was not configured, so other places from the same table may be wrong.
  bool may_lapse = false;      ///< The card may have counted bytes that never crossed its link.

  bool operator==(const Doubt&) const = default;
};

/// Where the bytes that the devices report themselves have turned up, and where they have not.
struct TrafficFindings {
  std::map<pci::Bus, StackId> stacks;    ///< By root bus.
  std::map<pci::Address, int> parts;     ///< By root port. Only a stack with several ports is counted part by part.
  std::map<pci::Address, Doubt> doubts;  ///< By root port.

  bool operator==(const TrafficFindings&) const = default;
};

}  // namespace pciemon
