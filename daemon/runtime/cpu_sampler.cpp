#include "runtime/cpu_sampler.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>

#include <array>
#include <thread>

#include "host/cpu.h"
#include "host/error.h"
#include "record/perf_script.h"

namespace pciemon {
namespace {

constexpr std::string_view kSignOfLife = "pciemon: perf is sampling\n";
constexpr std::chrono::milliseconds kPatienceWithPerf = std::chrono::seconds(20);

struct Pipe {
  Pipe() {
    constexpr int kCapacity = 1 << 20;  // a tenth of a second of samples from a thousand CPUs
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw system_failure("make a pipe", errno);
    reading = Descriptor(ends[0]);
    writing = Descriptor(ends[1]);
    ::fcntl(ends[0], F_SETPIPE_SZ, kCapacity);
  }

  Descriptor reading;
  Descriptor writing;
};

// perf starts its own command only once it samples, and ends with it. That command is `cat`, whose output perf sends to
// standard error. The small buffers reach us every few seconds, so a crash loses no more. The default event,
// cycles, would overweight CPUs that are waking up.
std::vector<std::string> perf_record_command(CpuSampler::Scope scope) {
  return {"perf",
          "record",
          "--event=cpu-clock",
          "--freq=99",
          "--clockid=CLOCK_MONOTONIC",
          "--sample-cpu",
          "--mmap-pages=32",
          "--no-buildid",
          "--no-bpf-event",
          "--output=-",
          scope == CpuSampler::Scope::kAllCpus ? "--all-cpus" : "--pid=" + std::to_string(::getpid()),
          "--",
          "cat"};
}

std::string first_sentence(std::string_view said) {
  for (const std::string_view line : split(said, '\n')) {
    if (!trim(line).empty() && line != "Error:") return printable(trim(line));
  }
  return "it gave no reason";
}

}  // namespace

CpuSampler::CpuSampler(Scope scope) : errors_(::memfd_create("perf", MFD_CLOEXEC)) {
  Pipe lifeline;
  Pipe data;
  Pipe text;
  const Descriptor nowhere(::open("/dev/null", O_WRONLY | O_CLOEXEC));
  if (!errors_ || !write_all(lifeline.writing.get(), kSignOfLife)) throw system_failure("prepare for perf", errno);
  printer_.emplace(std::vector<std::string>{"perf", "script", "--input=-", "--fields", record::kPerfScriptFields},
                   Subprocess::Options{"", text.writing.get(), nowhere.get(), data.reading.get(), true});
  recorder_.emplace(perf_record_command(scope),
                    Subprocess::Options{"", data.writing.get(), errors_.get(), lifeline.reading.get(), true});
  lifeline_ = std::move(lifeline.writing);
  text_ = std::move(text.reading);
  ::fcntl(text_.get(), F_SETFL, O_NONBLOCK);
  wait_until_sampling();
}

void CpuSampler::wait_until_sampling() {
  constexpr int kNotFound = 127;
  constexpr std::chrono::milliseconds kPause(10);
  for (auto waited = kPause; waited < kPatienceWithPerf; waited += kPause) {
    const auto status = recorder_->status();
    std::array<char, 8192> said{};
    const ssize_t size = ::pread(errors_.get(), said.data(), said.size() - 1, 0);
    if (size > 0 && std::string_view(said.data()).find(kSignOfLife) != std::string_view::npos) return;
    if (status)
      throw Error(status->code == kNotFound ? "perf is not installed" : "perf said: " + first_sentence(said.data()));
    std::this_thread::sleep_for(kPause);
  }
  throw Error("perf did not start in time");
}

void CpuSampler::parse_whole_lines(std::vector<record::CpuSample>& samples) {
  const std::size_t length = unparsed_.rfind('\n') + 1;
  for (const std::string_view line : split(std::string_view(unparsed_).substr(0, length), '\n')) {
    auto sample = record::parse_perf_script_line(line);
    if (!sample) continue;
    const auto [socket, is_new] = socket_by_cpu_.try_emplace(sample->cpu);
    if (is_new) socket->second = socket_of_cpu(DiskTree("/sys"), sample->cpu).value_or(0);
    samples.push_back({sample->time, socket->second, std::move(sample->function)});
  }
  unparsed_.erase(0, length);
}

std::vector<record::CpuSample> CpuSampler::take() {
  std::vector<record::CpuSample> samples;
  std::array<char, 65536> block{};
  ssize_t size = 0;
  while ((size = ::read(text_.get(), block.data(), block.size())) > 0) {
    unparsed_.append(block.data(), static_cast<std::size_t>(size));
    parse_whole_lines(samples);
  }
  has_ended_ = size == 0;
  return samples;
}

std::vector<record::CpuSample> CpuSampler::finish() {
  lifeline_ = {};
  std::vector<record::CpuSample> samples;
  pollfd text{text_.get(), POLLIN, 0};
  while (!has_ended_ && ::poll(&text, 1, static_cast<int>(kPatienceWithPerf.count())) > 0)
    std::ranges::move(take(), std::back_inserter(samples));
  return samples;
}

}  // namespace pciemon
