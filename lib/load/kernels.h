#pragma once

#include <span>
#include <variant>

#include "load/cpu/flops.h"
#include "load/cpu/stream.h"
#include "load/io/disk.h"
#include "load/io/gpu.h"
#include "load/io/rdma.h"
#include "load/report.h"

/// The table of kernels. A kernel is one workload of `pciemon load`, such as STREAM or direct disk reads.
namespace pciemon::load {

struct StrideOptions {};
struct GemmOptions {};
struct FftOptions {};

struct RooflineOptions {
  std::optional<double> memory_bytes_per_second;   ///< Replaces the measured memory ceiling.
  std::optional<double> compute_flops_per_second;  ///< Replaces the measured compute ceiling.
  bool on_gpu = false;                             ///< Measures a GPU's ceilings and its link, not the CPU's.
  GpuOptions gpu;

  /// The report has a job's times if any of these three is given.
  std::optional<double> job_bytes;
  std::optional<double> job_flops;
  std::optional<double> job_transfer_bytes;
  std::optional<double> link_bytes_per_second;  ///< A transfer needs it, unless the GPU's link is measured.
};

/// The options that only one kernel has. Their type says which kernel is meant.
using KernelOptions = std::variant<StreamOptions, FlopsOptions, StrideOptions, GemmOptions, FftOptions, DiskOptions,
                                   GpuOptions, RdmaOptions, RooflineOptions>;

/// One way to write a size or a rate. Flags and the configuration accept the same texts, and no form accepts zero.
template <typename Value>
struct Form {
  const char* type_name;    ///< Stands for the value in a command's help.
  const char* description;  ///< Follows "expected" in a message.
  std::optional<Value> (*parse)(std::string_view text);
};

extern const Form<double> kBytesForm;
extern const Form<double> kCountForm;
extern const Form<double> kByteRateForm;
extern const Form<double> kFlopRateForm;
extern const Form<Work> kHeldRateForm;  ///< Of bytes or of FLOPs, for a kernel to hold.

/// Text that the forms read back as the same value.
std::string format_size(double size);
std::string format_held_rate(Work rate);

struct Kernel {
  std::string_view name;
  KernelOptions defaults;
  const Form<double>* size = nullptr;  ///< Null if the kernel takes no size.
  /// For a kernel that cannot run at every size: given such a size, it describes those that would do.
  std::optional<std::string> (*sizes_instead_of)(double size) = nullptr;
  const Form<Work>* rate = nullptr;            ///< Null if the kernel cannot hold a rate.
  std::optional<std::size_t> default_threads;  ///< If absent, one thread runs on every allowed CPU.
  bool runs_on_cpus = true;                    ///< Whether the instruction set matters.
};

std::span<const Kernel> kernels();

inline constexpr Duration kDefaultDuration = std::chrono::seconds(3);
inline constexpr int kMostThreads = 8192;

/// The options that all kernels have.
struct CommonOptions {
  std::optional<std::size_t> threads;
  Duration duration = kDefaultDuration;
  std::optional<double> size;
  std::optional<Work> rate;
  std::string instruction_set{};  ///< If empty, the one that is in use, which at first is the best.

  bool operator==(const CommonOptions&) const = default;
};

/// Runs a kernel on this machine. Throws Error.
Report run_kernel(const KernelOptions& options, const CommonOptions& common, const Progress& progress);

}  // namespace pciemon::load
