#pragma once

#include <string>
#include <vector>

namespace pciemon {

/// Something that is wrong. It keeps its parts until it is printed, so that no code has to take a message apart.
struct Problem {
  enum class Kind {
    kOther,
    kProcessor,      ///< The CPU has no counters of PCIe traffic.
    kHypervisor,     ///< A virtual machine does not see them.
    kSwitchedOff,    ///< The user wants nothing counted in the CPU.
    kKernel,         ///< The kernel is too old for the CPU.
    kDriver,         ///< The uncore driver is not loaded.
    kPrivilege,      ///< The process may not do what it needs to.
    kDescriptors,    ///< The limit on open files is too low.
    kSpoiledCounts,  ///< The counters give counts that cannot be true.
    kMapping,        ///< It is not known which counter sees a port, or a setting about that has no effect.
    kContradiction,  ///< A measurement contradicts the configured mapping.
    kLink,           ///< A link is degraded, or has errors.
    // These two say nothing against the device that was to be loaded.
    kUnavailable,  ///< This host or this build lacks what the load needs.
    kNotReady,     ///< What it needs may still be starting.
  };

  Kind kind = Kind::kOther;
  std::string object{};  ///< What it is about, such as a stack or a port. Empty if the cause says so itself.
  std::string cause{};
  std::string remedy{};
  int error_number = 0;  ///< The errno, if a system call failed.

  bool operator==(const Problem&) const = default;
};

/// "OBJECT: CAUSE".
inline std::string summary_of(const Problem& problem) {
  return problem.object.empty() ? problem.cause : problem.object + ": " + problem.cause;
}

/// "OBJECT: CAUSE; REMEDY".
inline std::string to_string(const Problem& problem) {
  return problem.remedy.empty() ? summary_of(problem) : summary_of(problem) + "; " + problem.remedy;
}

/// All of them as one line of sentences.
inline std::string to_string(const std::vector<Problem>& problems) {
  std::string text;
  for (const Problem& problem : problems) text += (text.empty() ? "" : ". ") + to_string(problem);
  return text;
}

}  // namespace pciemon
