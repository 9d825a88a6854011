#pragma once

#include <string>
#include <vector>

#include "sampling/snapshot.h"

/// The checks of `doctor`, as functions of what discovery and a short count have found.
namespace pciemon {

struct Finding {
  /// A failure means that traffic cannot be counted.
  enum Verdict { kOk, kNotChecked, kWarning, kFailure };

  Verdict verdict = kOk;
  std::string check;
  std::string text;
  std::string remedy{};
};

std::optional<std::string> read_kernel_release(const FileTree& procfs);

/// `has_counted` is false for a machine that is only described, whose counters were not tried.
std::vector<Finding> diagnose(const sampling::Snapshot& snapshot, const FileTree& procfs, bool has_counted);

}  // namespace pciemon
