#pragma once

#include "verify/trial.h"

/// What the trials say about each thing that pciemon takes for true. docs/hardware.md states the rules.
namespace pciemon::verify {

enum class ClaimKind { kPlace, kScale, kDirection, kProxy, kMmioRead, kOwnCount, kDramRead, kDramWrite, kUpi };
inline constexpr std::array<std::string_view, 9> kClaimKindNames{
    "place", "scale", "direction", "proxy", "mmio_read", "own_count", "dram_read", "dram_write", "upi"};

enum class Verdict { kProved, kRefuted, kNotTestable };
inline constexpr std::array<std::string_view, 3> kVerdictNames{"proved", "refuted", "not_testable"};

struct Claim {
  ClaimKind kind = ClaimKind::kPlace;
  std::string port;
  std::string subject;
  std::optional<LoadKind> load;
  Verdict verdict = Verdict::kNotTestable;
  bool is_mended = false;  ///< It is refuted, and the figures will be right all the same.
  std::string reason;
  std::optional<double> expected_bytes;
  std::optional<double> counted_bytes;  ///< Above the other traffic, like the own bytes.
  std::optional<double> own_bytes;
  std::optional<MeasuredPlace> place;  ///< Where the port was found.
};

struct Findings {
  std::vector<Claim> claims;
  Proofs proofs;  ///< The machine's earlier ones, with what has been found now.

  [[nodiscard]] bool has_unmended_claim() const;
};

Findings judge(const Machine& machine, const std::vector<Trial>& trials);

}  // namespace pciemon::verify
