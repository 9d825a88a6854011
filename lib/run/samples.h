#pragma once

#include <cstdint>
#include <string>
#include <vector>

/// What the CPUs ran during a run.
namespace pciemon::run {

struct SampledFunction {
  std::string name;
  std::string program;

  auto operator<=>(const SampledFunction&) const = default;
};

/// How often a function was found running on a socket's CPUs within one slot of time.
struct SampleCount {
  std::uint32_t tenth = 0;     ///< Of a second, at which the slot starts.
  std::uint32_t function = 0;  ///< An index into Timeline::functions, or kRarerFunctions.
  std::uint32_t socket = 0;
  std::uint32_t count = 0;
};

inline constexpr std::uint32_t kRarerFunctions = UINT32_MAX;

/// Keeps the counts in bounded memory. When they become too many, a slot grows from a tenth to a second, and keeps only
/// its commonest functions by name. After some hours it grows further.
class Samples {
 public:
  void add(SampleCount sample);
  /// To be called after the last.
  void finish();

  [[nodiscard]] bool empty() const { return rows_.empty(); }
  [[nodiscard]] const std::vector<SampleCount>& rows() const { return rows_; }
  [[nodiscard]] std::uint32_t tenths_in_a_slot() const { return tenths_in_a_slot_; }

 private:
  void merge_equal_rows();
  void summarise();

  std::vector<SampleCount> rows_;
  std::uint32_t tenths_in_a_slot_ = 1;
};

}  // namespace pciemon::run
