#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <optional>
#include <string>
#include <vector>

namespace pciemon {

/// How a child ended.
struct ExitStatus {
  int code = 0;
  std::optional<int> signal;  ///< The signal that killed it.

  /// As a shell gives it: the code, or 128 plus the signal.
  [[nodiscard]] int as_in_a_shell() const { return signal ? 128 + *signal : code; }
};

/// A child process. It has none of our counters or blocked signals, and the limit on open files with which this
/// process started. If it is still running when this is destroyed, it is killed.
class Subprocess {
 public:
  struct Options {
    std::string program{};  ///< The file to run. Otherwise the first word is looked up in PATH.
    int output = STDOUT_FILENO;
    int errors = STDERR_FILENO;
    int input = STDIN_FILENO;
    bool ignores_terminal = false;  ///< Then Ctrl-C does not reach it.
    bool may_be_stuck = false;      ///< In a driver, where no signal ends it. Then nobody waits for its end.
  };

  /// Throws Error if no process can be made. A program that cannot be run says so, and ends with 126 or 127.
  Subprocess(std::vector<std::string> words, const Options& options);
  Subprocess(const Subprocess&) = delete;
  Subprocess& operator=(const Subprocess&) = delete;
  ~Subprocess();

  void send(int signal) const;
  /// Absent while it runs. This does not wait; SIGCHLD says when to ask.
  std::optional<ExitStatus> status();

 private:
  pid_t process_ = 0;
  bool may_be_stuck_;
  std::optional<ExitStatus> status_;
};

}  // namespace pciemon
