#include "user_command.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "host/error.h"

namespace pciemon {

UserCommand::UserCommand(std::vector<std::string> words) : words_(std::move(words)) {
  ::getrlimit(RLIMIT_NOFILE, &open_files_);
}

void UserCommand::start(Output output) {
  constexpr int kNotFound = 127;
  constexpr int kNotRunnable = 126;
  // Other threads are running, so the child may allocate nothing.
  std::vector<char*> arguments(words_.size() + 1);
  std::ranges::transform(words_, arguments.begin(), [](std::string& word) { return word.data(); });
  const std::string not_found = "pciemon: cannot run " + words_.front() + ": no such command\n";
  const std::string not_runnable = "pciemon: cannot run " + words_.front() + ": it is not an executable program\n";
  std::signal(SIGCHLD, SIG_DFL);  // ignored, as a caller may leave it, the status would be thrown away
  process_ = ::fork();
  if (process_ < 0) throw system_failure("start " + words_.front(), errno);
  if (process_ > 0) return;
  sigset_t none{};
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  ::setrlimit(RLIMIT_NOFILE, &open_files_);
  if (output == Output::kToStandardError) ::dup2(STDERR_FILENO, STDOUT_FILENO);
  ::execvp(arguments.front(), arguments.data());
  const bool missing = errno == ENOENT;
  const std::string& message = missing ? not_found : not_runnable;
  [[maybe_unused]] const auto written = ::write(STDERR_FILENO, message.data(), message.size());
  ::_exit(missing ? kNotFound : kNotRunnable);
}

void UserCommand::send(int signal) const { ::kill(process_, signal); }

std::optional<int> UserCommand::status() const {
  constexpr int kSignalBase = 128;
  int how = 0;
  if (::waitpid(process_, &how, WNOHANG) <= 0) return std::nullopt;
  return WIFSIGNALED(how) ? kSignalBase + WTERMSIG(how) : WEXITSTATUS(how);
}

}  // namespace pciemon
