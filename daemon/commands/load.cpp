#include "commands/load.h"

#include <fmt/core.h>
#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <fstream>

#include "host/units.h"
#include "host/error.h"
#include "load/io/disk.h"
#include "load/cpu/fft.h"
#include "load/cpu/flops.h"
#include "load/cpu/gemm.h"
#include "load/io/gpu.h"
#include "load/cpu/instruction_set.h"
#include "load/cpu/stream.h"
#include "pci/address.h"
#include "report_file.h"
#include "signals.h"
#include "views/load_report.h"

namespace pciemon::commands {
namespace {

using Amount = std::optional<double>;

Amount read_amount(std::string_view flag, const std::string& text, std::string_view form,
                   Amount (*parse)(std::string_view)) {
  if (text.empty()) return std::nullopt;
  const Amount amount = parse(text);
  if (!amount || *amount <= 0) throw Error(fmt::format("{}: expected {}, found '{}'", flag, form, printable(text)));
  return amount;
}

Amount read_bytes(std::string_view flag, const std::string& text) {
  return read_amount(flag, text, "bytes such as 512MB or 2GiB", [](std::string_view bytes) {
    return parse_bytes(bytes) ? parse_bytes(bytes) : parse_count(bytes);
  });
}

Amount read_byte_rate(std::string_view flag, const std::string& text) {
  return read_amount(flag, text, "a rate such as 20GB/s", parse_byte_rate);
}

// Everything that is typed, checked.
struct Quantities {
  explicit Quantities(const LoadOptions& options)
      : duration(parse_flag_duration("--duration", options.duration)),
        size(options.kernel == "gemm" || options.kernel == "fft"
                 ? read_amount("--size", options.size, "a whole number such as 2000 or 2^24", parse_count)
                 : read_bytes("--size", options.size)),
        memory_rate(read_byte_rate("--memory-rate", options.memory_rate)),
        compute_rate(
            read_amount("--compute-rate", options.compute_rate, "a rate such as 4TFLOP/s", parse_flop_rate)) {
    if (parse_flop_rate(options.rate) > 0) {
      rate = {0, *parse_flop_rate(options.rate)};
    } else if (const Amount bytes =
                   read_amount("--rate", options.rate, "a rate such as 5GB/s or 20GFLOP/s", parse_byte_rate)) {
      rate = {*bytes, 0};
    }
    check_against_kernel(options);
    const Amount bytes = read_bytes("--job-bytes", options.job_bytes);
    const Amount flops = read_amount("--job-flops", options.job_flops, "a number such as 5e6", parse_count);
    const Amount transfer = read_bytes("--job-transfer", options.job_transfer);
    const Amount link = read_byte_rate("--link-rate", options.link_rate);
    if (transfer && !link && !options.gpu)
      throw Error("--job-transfer needs --link-rate, such as 25GB/s for the payload of Gen4 x16");
    if (bytes || flops || transfer)
      job = {{bytes.value_or(0), flops.value_or(0)}, transfer.value_or(0), link.value_or(0)};
  }

  void check_against_kernel(const LoadOptions& options) const {
    const auto refuse = [](std::string_view flag, std::string_view form, const std::string& text) {
      throw Error(fmt::format("{}: expected {}, found '{}'", flag, form, printable(text)));
    };
    if (rate && rate->bytes > 0 && options.kernel == "flops")
      refuse("--rate", "a rate of FLOPs such as 20GFLOP/s", options.rate);
    if (rate && rate->flops > 0 && (options.kernel == "stride" || options.kernel == "disk" || options.kernel == "gpu"))
      refuse("--rate", "a rate of bytes such as 5GB/s", options.rate);
    if (const auto points = static_cast<std::size_t>(std::min(size.value_or(1), 0x1p60));
        options.kernel == "fft" && !load::is_fft_length(points)) {
      const auto [below, above] = load::nearest_fft_lengths(points);
      refuse("--size", fmt::format("2^a 3^b 5^c points, such as {} or {}", below, above), options.size);
    }
  }

  Duration duration;
  Amount size;
  Amount memory_rate;
  Amount compute_rate;
  std::optional<load::Work> rate;
  std::optional<load::Job> job;
};

// Yields the CPU to anything else, is the first to be killed for memory, and ends with its parent.
void step_into_background() {
  const sched_param none{};
  if (::sched_setscheduler(0, SCHED_IDLE, &none) != 0) throw system_failure("take idle priority", errno);
  if (!(std::ofstream("/proc/self/oom_score_adj") << "1000" << std::flush))
    throw system_failure("raise oom_score_adj", errno);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
}

// Shows progress on a terminal, and takes Ctrl-C.
class Attendant {
 public:
  Attendant() = default;
  Attendant(const Attendant&) = delete;
  Attendant& operator=(const Attendant&) = delete;
  ~Attendant() {
    if (on_terminal_) std::fputs("\r\x1b[K", stderr);
  }

  bool proceed(const std::string& row, double done) {
    const TimePoint now = SteadyClock().now();
    if (on_terminal_ && now >= next_drawing_) {
      fmt::print(stderr, "\r\x1b[K{} {:3.0f} %", row, 100 * done);
      next_drawing_ = now + std::chrono::milliseconds(100);
    }
    interrupted_ = interrupted_ || signals_.wait({});
    return !interrupted_;
  }

  [[nodiscard]] bool interrupted() const { return interrupted_; }

 private:
  Signals signals_{SIGINT, SIGTERM};
  bool on_terminal_ = ::isatty(STDERR_FILENO) == 1;
  bool interrupted_ = false;
  TimePoint next_drawing_;
};

std::vector<load::Row> run_kernel(const LoadOptions& options, const load::Run& run) {
  const std::map<std::string, load::Sweep> sweeps{{"", load::Sweep::kNone},
                                                  {"threads", load::Sweep::kThreads},
                                                  {"size", load::Sweep::kSize},
                                                  {"numa", load::Sweep::kNuma},
                                                  {"width", load::Sweep::kWidth}};
  if (options.kernel == "stream") {
    // Copy has no FLOPs, and a background load should be even.
    return load::run_stream(run, {options.only.empty() && run.rate ? "triad" : options.only, sweeps.at(options.sweep)});
  }
  if (options.kernel == "flops") {
    return load::run_flops(run, {options.precision == "single" ? load::Precision::kSingle : load::Precision::kDouble,
                                 options.peak || run.rate});
  }
  if (options.kernel == "stride") return load::run_stride(run);
  return options.kernel == "gemm" ? load::run_gemm(run) : load::run_fft(run);
}

void measure_gpu(const LoadOptions& options, const load::Run& run, std::optional<load::Job> job,
                 views::LoadReport& report) {
  const auto address = pci::parse_address(options.device);
  auto results = load::run_gpu(run, {address ? to_string(*address) : options.device});
  report.device = results.device;
  report.rows = std::move(results.rows);
  if (!results.offload) return;
  report.ceilings = results.offload->ceilings;
  report.link_bytes_per_second = results.offload->link_bytes_per_second;
  if (job && job->link_bytes_per_second == 0) job->link_bytes_per_second = *report.link_bytes_per_second;
  if (job) report.job = load::time_job(*job, *report.ceilings);
  const load::Run brief{run.sysfs, run.procfs, run.cpus, std::chrono::milliseconds(200)};
  const load::Ceilings host{load::run_stream(brief, {"triad"}).front().bytes_per_second,
                            load::run_flops(brief, {load::Precision::kSingle, true}).front().flops_per_second};
  for (const int intensity : {1, 10, 100, 1000})
    report.break_even_bytes[intensity] = break_even_bytes(host, *results.offload, intensity);
}

views::LoadReport measure(const LoadOptions& options) {
  const Quantities quantities(options);
  const DiskTree sysfs("/sys");
  const DiskTree procfs("/proc");
  views::LoadReport report;
  report.kernel = options.kernel;
  report.instruction_set =
      options.instruction_set.empty() ? load::instruction_sets().front() : to_lower(options.instruction_set);
  load::use_instruction_set(report.instruction_set);
  Attendant attendant;
  const load::Run run{
      sysfs,
      procfs,
      load::choose_cpus(sysfs, options.kernel == "disk" ? options.threads.value_or(1) : options.threads),
      quantities.duration,
      quantities.size,
      quantities.rate,
      [&](const std::string& row, double done) { return attendant.proceed(row, done); }};
  if (options.kernel == "gpu" || options.gpu) {
    measure_gpu(options, run, quantities.job, report);
  } else if (options.kernel == "disk") {
    report.device = printable(options.path);
    const double block_bytes = std::min(read_bytes("--block-size", options.block_size).value_or(0), 0x1p40);
    report.rows =
        load::run_disk(run, {options.path, static_cast<std::size_t>(block_bytes), options.depth, options.random});
  } else if (options.kernel == "roofline") {
    auto roofline = load::run_roofline(run, quantities.memory_rate, quantities.compute_rate);
    report.rows = std::move(roofline.rows);
    report.ceilings = roofline.ceilings;
    if (quantities.job) report.job = load::time_job(*quantities.job, roofline.ceilings);
  } else {
    report.rows = run_kernel(options, run);
  }
  report.interrupted = attendant.interrupted();
  return report;
}

}  // namespace

void check_load_options(const LoadOptions& options) { static_cast<void>(Quantities(options)); }

int run_load(const LoadOptions& options) {
  if (options.background) step_into_background();
  const views::LoadReport report = measure(options);
  ReportFile("").write(options.json ? views::to_json(report) : views::to_text(report));
  if (!options.svg_file.empty() && report.ceilings)
    ReportFile(options.svg_file).write(load::draw_roofline({report.ceilings.value(), report.rows}));
  return 0;
}

}  // namespace pciemon::commands
