#pragma once

#include <array>
#include <ctime>

#include "host/problem.h"
#include "pci/address.h"

namespace pciemon {

enum class FaultKind { kDown, kUnresponsive, kMissing, kNarrowed, kSlow, kErrors, kSetting, kAbandoned };
inline constexpr std::array<std::string_view, 8> kFaultKindNames{"down", "unresponsive", "missing", "narrowed",
                                                                 "slow", "errors",       "setting", "abandoned"};

inline std::string_view to_string(FaultKind kind) { return kFaultKindNames.at(static_cast<std::size_t>(kind)); }

/// What is wrong with a link or a device.
struct Fault {
  FaultKind kind = FaultKind::kDown;
  std::string port{};
  pci::Address address{};              ///< Of the link's lower end, or of the missing device.
  Problem problem{};                   ///< Its object names them and their slot.
  std::string part{};                  ///< The same, with the model and the serial number.
  bool is_present = true;              ///< False for errors of the past, and for a low speed that may be a GPU's rest.
  std::optional<std::time_t> since{};  ///< Of an abandoned card, which may yet get its driver back.

  /// For somebody who must find the part.
  [[nodiscard]] Problem in_full() const { return {problem.kind, part, problem.cause, problem.remedy}; }

  bool operator==(const Fault&) const = default;
};

}  // namespace pciemon
