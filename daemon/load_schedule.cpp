#include "load_schedule.h"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>

#include "environment.h"
#include "host/error.h"
#include "host/log.h"
#include "load/report.h"

namespace pciemon {
namespace {

std::string read_back(const Descriptor& file) {
  std::string text(static_cast<std::size_t>(std::max<off_t>(::lseek(file.get(), 0, SEEK_END), 0)), '\0');
  text.resize(static_cast<std::size_t>(std::max<ssize_t>(::pread(file.get(), text.data(), text.size(), 0), 0)));
  return text;
}

}  // namespace

void LoadSchedule::reconfigure(config::LoadSettings settings) {
  if (settings == settings_) return;
  kill_child();
  settings_ = std::move(settings);
  next_kernel_ = 0;
  round_due_ = real_clock().now();
  const std::lock_guard lock(mutex_);
  status_.clear();
  for (const auto& kernel : settings_.kernels) status_.push_back({kernel.name});
}

void LoadSchedule::kill_child() {
  if (!child_) return;
  ::kill(*child_, SIGKILL);
  ::waitpid(*child_, nullptr, 0);
  child_.reset();
}

// The child writes to files in memory. A pipe could fill, and stall it until the next look.
void LoadSchedule::start(const config::ScheduledKernel& kernel) {
  output_ = Descriptor(::memfd_create("results", MFD_CLOEXEC));
  errors_ = Descriptor(::memfd_create("errors", MFD_CLOEXEC));
  if (!output_ || !errors_) throw system_failure("make a file for its results", errno);
  auto arguments = config::child_arguments(kernel);
  std::vector<char*> pointers(arguments.size() + 1);
  std::ranges::transform(arguments, pointers.begin(), [](std::string& argument) { return argument.data(); });
  posix_spawn_file_actions_t actions{};
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, output_.get(), STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, errors_.get(), STDERR_FILENO);
  pid_t child = 0;
  const int failure = ::posix_spawn(&child, "/proc/self/exe", &actions, nullptr, pointers.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) throw system_failure("start it", failure);
  child_ = child;
  const std::lock_guard lock(mutex_);
  status_.at(next_kernel_).running = true;
}

void LoadSchedule::collect(int exit_status) {
  if (WIFSIGNALED(exit_status)) throw Error(fmt::format("signal {} killed it", WTERMSIG(exit_status)));
  if (exit_status != 0) throw Error(std::string(trim(read_back(errors_))));
  const auto rows = load::rows_from_json(read_back(output_));
  const std::lock_guard lock(mutex_);
  metrics::LoadRun& run = status_.at(next_kernel_++);
  run.running = false;
  run.finished_at = std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
  run.results.clear();
  for (const load::Row& row : rows) run.results.push_back({row.name, row.bytes_per_second, row.flops_per_second});
}

void LoadSchedule::fail(const std::string& why) {
  const std::lock_guard lock(mutex_);
  metrics::LoadRun& run = status_.at(next_kernel_++);
  run.running = false;
  ++run.failures;
  log::error(fmt::format("the {} load failed: {}", run.kernel, why));
}

void LoadSchedule::tend() {
  try {
    if (int exit_status = 0; child_ && ::waitpid(*child_, &exit_status, WNOHANG) != 0) {
      child_.reset();
      collect(exit_status);
    }
    if (child_) return;
    const TimePoint now = real_clock().now();
    if (next_kernel_ == settings_.kernels.size() && settings_.every && now >= round_due_ + *settings_.every) {
      round_due_ = now;
      next_kernel_ = 0;
    }
    if (next_kernel_ < settings_.kernels.size()) start(settings_.kernels[next_kernel_]);
  } catch (const Error& error) {
    fail(error.what());
  }
}

metrics::LoadStatus LoadSchedule::status() const {
  const std::lock_guard lock(mutex_);
  return status_;
}

}  // namespace pciemon
