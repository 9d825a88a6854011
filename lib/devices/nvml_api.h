#pragma once

#include <array>
#include <cstdint>

/// The little of NVIDIA's management library that pciemon calls. A test holds it against nvml.h.
namespace pciemon::devices::nvml {

using Device = void*;
using Sample = void*;
using Result = int;

inline constexpr Result kSuccess = 0;

// TX is from the GPU to the host.
inline constexpr unsigned kFieldOfBytesSent = 197;
inline constexpr unsigned kFieldOfBytesReceived = 198;
inline constexpr unsigned kMetricOfMebibytesSent = 20;
inline constexpr unsigned kMetricOfMebibytesReceived = 21;
inline constexpr int kValueIsADouble = 0;
inline constexpr unsigned kGpmVersion = 1;

struct FieldValue {
  unsigned field = 0;
  unsigned scope = 0;
  long long timestamp = 0;
  long long latency = 0;
  int value_type = 0;
  Result result = 0;
  std::uint64_t value = 0;  ///< A union, whose integers all start here.
};

struct GpmSupport {
  unsigned version = kGpmVersion;
  unsigned is_supported = 0;
};

struct GpmMetric {
  unsigned id = 0;
  Result result = 0;
  double value = 0;
  std::array<const char*, 3> names{};
};

struct GpmQuery {
  unsigned version = kGpmVersion;
  unsigned count = 0;
  Sample earlier = nullptr;
  Sample later = nullptr;
  std::array<GpmMetric, 1024> metrics{};  ///< NVML's own array grows from release to release.
};

}  // namespace pciemon::devices::nvml
