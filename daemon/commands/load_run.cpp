#include "commands/load_run.h"

#include <fmt/format.h>
#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>

#include "commands/device_loads.h"
#include "host/error.h"
#include "runtime/environment.h"
#include "runtime/event_loop.h"
#include "runtime/logging.h"
#include "runtime/report_file.h"

namespace pciemon::commands {
namespace {

// The process then yields the CPU to anything else, is the first to be killed for memory, and ends with its parent.
void step_into_background() {
  const sched_param none{};
  if (::sched_setscheduler(0, SCHED_IDLE, &none) != 0) throw system_failure("take idle priority", errno);
  if (!(std::ofstream("/proc/self/oom_score_adj") << "1000" << std::flush))
    throw system_failure("raise oom_score_adj", errno);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
}

// One line on standard error, if that is a terminal. The destructor erases it.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() {
    if (on_terminal_) std::fputs("\r\x1b[K", stderr);
  }

  void show(const std::string& row, double done) {
    const TimePoint now = SteadyClock().now();
    if (!on_terminal_ || now < next_drawing_) return;
    fmt::print(stderr, "\r\x1b[K{} {:3.0f} %", row, 100 * done);
    next_drawing_ = now + std::chrono::milliseconds(100);
  }

 private:
  bool on_terminal_ = ::isatty(STDERR_FILENO) == 1;
  TimePoint next_drawing_;
};

load::Report run_until_interrupted(const LoadRequest& request) {
  const Signals stop_signals{SIGINT, SIGTERM};
  ProgressLine progress;
  return load::run_kernel(request.kernel, request.common, [&](const std::string& row, double done) {
    progress.show(row, done);
    return !stop_signals.wait({});
  });
}

load::Report read_drives(LoadRequest request) {
  configure_logging("off", "text");
  Environment environment = real_environment("/sys", "/proc", "");
  environment.recorded_probe.emplace();  // the mapping plays no part here
  topology::Surveyor surveyor = environment.surveyor();
  std::vector<std::string>& paths = std::get<load::DiskOptions>(request.kernel).paths;
  paths = resolve_drive_names(*environment.sysfs, *surveyor.survey({}), paths);
  load::Report report = run_until_interrupted(request);
  add_link_shares(*environment.sysfs, *surveyor.survey({}), paths, report);
  return report;
}

}  // namespace

void run_load(const LoadRequest& request) {
  if (request.background) step_into_background();
  const bool reads_drives = std::holds_alternative<load::DiskOptions>(request.kernel);
  const load::Report report = reads_drives ? read_drives(request) : run_until_interrupted(request);
  ReportFile("").write(request.json ? load::report_as_json(report) : load::report_as_text(report));
  if (!request.svg_file.empty() && report.ceilings) save_file(request.svg_file, load::report_as_svg(report));
}

}  // namespace pciemon::commands
