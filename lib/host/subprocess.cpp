#include "host/subprocess.h"

#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "host/descriptor.h"
#include "host/error.h"

namespace pciemon {
namespace {

rlimit read_open_files_limit() noexcept {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return limit;
}

// Opening counters raises the limit, and a program that uses select() cannot cope with the raised one.
const rlimit kOpenFilesAtStart = read_open_files_limit();

}  // namespace

Subprocess::Subprocess(std::vector<std::string> words, const Options& options) : may_be_stuck_(options.may_be_stuck) {
  constexpr int kNotFound = 127;
  constexpr int kNotRunnable = 126;
  // Other threads are running, so the child may allocate nothing between fork and exec.
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  const std::string& program = options.program.empty() ? words.front() : options.program;
  const std::string not_found = "pciemon: cannot run " + program + ": no such command\n";
  const std::string not_runnable = "pciemon: cannot run " + program + ": it is not an executable program\n";
  std::signal(SIGCHLD, SIG_DFL);  // if our caller left it ignored, the kernel would throw the status away
  process_ = ::fork();
  if (process_ < 0) throw system_failure("start " + program, errno);
  if (process_ > 0) return;

  sigset_t none{};
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  if (options.ignores_terminal) ::setsid();
  ::dup2(options.input, STDIN_FILENO);
  ::dup2(options.output, STDOUT_FILENO);
  ::dup2(options.errors, STDERR_FILENO);
  ::setrlimit(RLIMIT_NOFILE, &kOpenFilesAtStart);
  ::execvp(program.c_str(), arguments.data());
  const bool missing = errno == ENOENT;
  write_all(STDERR_FILENO, missing ? not_found : not_runnable);
  ::_exit(missing ? kNotFound : kNotRunnable);
}

Subprocess::~Subprocess() {
  if (status_) return;
  send(SIGKILL);
  ::waitpid(process_, nullptr, may_be_stuck_ ? WNOHANG : 0);
}

void Subprocess::send(int signal) const {
  if (!status_) ::kill(process_, signal);
}

std::optional<ExitStatus> Subprocess::status() {
  if (int how = 0; !status_ && ::waitpid(process_, &how, WNOHANG) > 0)
    status_ = WIFSIGNALED(how) ? ExitStatus{0, WTERMSIG(how)} : ExitStatus{WEXITSTATUS(how), {}};
  return status_;
}

}  // namespace pciemon
