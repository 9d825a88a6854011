#include "serve/load_schedule.h"

#include <fmt/format.h>
#include <sys/mman.h>

#include "host/error.h"
#include "host/log.h"
#include "host/whole_file.h"
#include "load/report.h"
#include "runtime/environment.h"

namespace pciemon::serve {
namespace {

std::string read_back(const Descriptor& file) {
  constexpr std::size_t kLargestOutput = std::size_t{1} << 20U;
  ::lseek(file.get(), 0, SEEK_SET);
  return read_to_end(file, "the load's output", kLargestOutput);
}

}  // namespace

void LoadSchedule::reconfigure(config::LoadSettings settings) {
  if (settings == settings_) return;
  child_.reset();
  settings_ = std::move(settings);
  next_kernel_ = 0;
  round_due_ = real_clock().now();
  const std::lock_guard lock(mutex_);
  status_.clear();
  for (const auto& kernel : settings_.kernels) status_.push_back({kernel.name});
}

// The child writes to files in memory. A pipe could fill, and stall it until the next look.
void LoadSchedule::start(const config::ScheduledKernel& kernel) {
  output_ = Descriptor(::memfd_create("results", MFD_CLOEXEC));
  errors_ = Descriptor(::memfd_create("errors", MFD_CLOEXEC));
  if (!output_ || !errors_) throw system_failure("make a file for its results", errno);
  child_.emplace(config::child_arguments(kernel), Subprocess::Options{"/proc/self/exe", output_.get(), errors_.get()});
  const std::lock_guard lock(mutex_);
  status_.at(next_kernel_).running = true;
}

void LoadSchedule::collect(const ExitStatus& status) {
  if (status.signal) throw Error(fmt::format("signal {} killed it", *status.signal));
  if (status.code != 0) throw Error(std::string(trim(read_back(errors_))));
  const auto rows = load::rows_from_json(read_back(output_));
  const std::lock_guard lock(mutex_);
  metrics::LoadRun& run = status_.at(next_kernel_++);
  run.running = false;
  run.finished_at = std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
  run.results.clear();
  for (const load::Row& row : rows) run.results.push_back({row.name, row.bytes_per_second, row.flops_per_second});
}

void LoadSchedule::advance() {
  try {
    if (const auto status = child_ ? child_->status() : std::nullopt) {
      child_.reset();
      collect(*status);
    }
    if (child_) return;
    const TimePoint now = real_clock().now();
    if (next_kernel_ == settings_.kernels.size() && settings_.every && now >= round_due_ + *settings_.every) {
      round_due_ = now;
      next_kernel_ = 0;
    }
    if (next_kernel_ < settings_.kernels.size()) start(settings_.kernels[next_kernel_]);
  } catch (const Error& error) {
    const std::lock_guard lock(mutex_);
    metrics::LoadRun& run = status_.at(next_kernel_++);
    run.running = false;
    ++run.failures;
    log::error(fmt::format("the {} load failed: {}", run.kernel, error.what()));
  }
}

metrics::LoadStatus LoadSchedule::status() const {
  const std::lock_guard lock(mutex_);
  return status_;
}

}  // namespace pciemon::serve
