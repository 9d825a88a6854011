#pragma once

#include <string>
#include <vector>

#include "analysis/status.h"
#include "model/snapshot.h"

/// The checks of `doctor`, as functions of what a survey and a short count have found.
namespace pciemon::analysis {

struct Finding {
  /// A failure means that traffic cannot be counted.
  enum Verdict { kOk, kNotChecked, kWarning, kFailure };

  Verdict verdict = kOk;
  std::string check;
  std::string text;
  std::string remedy{};
};

struct HostFacts {
  std::string kernel_release;
  std::vector<std::string> process_names;
  bool has_counted = true;  ///< False for a capture, whose counters cannot be tried.
  bool service_reads_nvml = false;
  std::optional<Status> of_the_daemon{};  ///< If it answers.
};

struct Diagnosis {
  std::vector<Finding> findings;
  bool has_counted = true;

  [[nodiscard]] std::ptrdiff_t count(Finding::Verdict verdict) const {
    return std::ranges::count(findings, verdict, &Finding::verdict);
  }
};

Diagnosis diagnose(const Snapshot& snapshot, const HostFacts& host);

}  // namespace pciemon::analysis
