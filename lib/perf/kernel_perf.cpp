#include "perf/kernel_perf.h"

#include <fmt/format.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <cerrno>

#include "host/descriptor.h"
#include "host/error.h"

namespace pciemon::perf {
namespace {

class KernelGroup final : public Group {
 public:
  explicit KernelGroup(std::vector<Descriptor> events) : events_(std::move(events)) {}

  // These two fail only on a group that the kernel has torn down, and read() reports that.
  void enable() override { ::ioctl(leader(), PERF_EVENT_IOC_ENABLE, 0); }
  void disable() override { ::ioctl(leader(), PERF_EVENT_IOC_DISABLE, 0); }

  std::optional<GroupCounts> read() override {
    struct {
      std::uint64_t events;
      std::int64_t enabled;
      std::int64_t running;
      std::array<std::uint64_t, kMaxGroupSize> counts;
    } raw{};
    // Tearing a group down detaches its members, so the leader then answers for itself alone.
    if (::read(leader(), &raw, sizeof raw) <= 0 || raw.events != events_.size()) return std::nullopt;
    return GroupCounts{Duration(raw.enabled), Duration(raw.running), raw.counts};
  }

 private:
  [[nodiscard]] int leader() const { return events_.front().get(); }

  std::vector<Descriptor> events_;
};

bool has_cap_sys_admin(const FileTree& procfs) {
  constexpr std::string_view kEffective = "CapEff:";
  const std::string status = procfs.read("self/status").value_or("");
  for (const std::string_view line : split(status, '\n')) {
    if (line.starts_with(kEffective))
      return (parse_integer<std::uint64_t>(trim(line.substr(kEffective.size())), 16).value_or(0) >> CAP_SYS_ADMIN &
              1U) != 0;
  }
  return false;
}

}  // namespace

std::string remedy_for_open(int error_number, std::optional<int> paranoid, bool has_cap_sys_admin) {
  if (error_number == EACCES && has_cap_sys_admin) {
    return "this process has CAP_SYS_ADMIN, so SELinux, another security module or a user namespace refuses it: see "
           "'ausearch -m avc', and run a container as the SELinux type spc_t";
  }
  const std::string level = paranoid ? fmt::format("kernel.perf_event_paranoid is {}", *paranoid) : "";
  if (error_number == EACCES && paranoid > 2) {
    return level + ", at which Debian and Ubuntu refuse CAP_PERFMON: start pciemon as root or with CAP_SYS_ADMIN, " +
           "as its systemd unit does, or set the sysctl to 2 and grant CAP_PERFMON";
  }
  if (error_number == EACCES) {
    return (paranoid ? level + ": " : "") + "start pciemon as root, or with CAP_SYS_ADMIN or CAP_PERFMON";
  }
  if (error_number == EPERM) return "a seccomp filter or security module forbids perf_event_open: allow it";
  if (error_number == EMFILE) return "raise the limit on open files (ulimit -n, or LimitNOFILE= in the unit)";
  if (error_number == ENOENT) return "the kernel has no such PMU: check that --path.sysfs is this machine's";
  return {};
}

std::unique_ptr<Group> KernelPerf::open(const Pmu& pmu, int cpu, std::span<const Event> events, Priority priority) {
  std::vector<Descriptor> opened;
  for (const Event& event : events) {
    perf_event_attr attributes{};
    attributes.size = sizeof attributes;
    attributes.type = pmu.type;
    attributes.config = event[0];
    attributes.config1 = event[1];
    attributes.config2 = event[2];
    attributes.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    // The kernel skips disabled members when it checks that a group fits, so only the leader is disabled.
    attributes.disabled = opened.empty() ? 1 : 0;
    attributes.pinned = opened.empty() && priority == Priority::kPinned ? 1 : 0;
    const int leader = opened.empty() ? -1 : opened.front().get();
    Descriptor descriptor(
        static_cast<int>(::syscall(SYS_perf_event_open, &attributes, -1, cpu, leader, PERF_FLAG_FD_CLOEXEC)));
    if (!descriptor) {
      const int failure = errno;
      throw system_failure(fmt::format("open event {:#x} of {} on CPU {}", event[0], pmu.name, cpu), failure,
                           remedy_for_open(failure, procfs_.read_integer<int>("sys/kernel/perf_event_paranoid"),
                                           has_cap_sys_admin(procfs_)));
    }
    opened.push_back(std::move(descriptor));
  }
  return std::make_unique<KernelGroup>(std::move(opened));
}

void KernelPerf::reserve(std::size_t events) {
  const rlim_t needed = events + kSpareDescriptors;
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur >= needed) return;
  const rlimit raised{needed, std::max(needed, limit.rlim_max)};
  if (::setrlimit(RLIMIT_NOFILE, &raised) == 0) return;
  throw Error(Problem{
      Problem::Kind::kDescriptors, "",
      fmt::format("cannot open {} counter events: that needs a limit of {} open files, and the hard limit is {}",
                  events, needed, limit.rlim_max),
      remedy_for_open(EMFILE, std::nullopt), EMFILE});
}

}  // namespace pciemon::perf
