#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace pciemon {

/// A command that the user asked to have run. It runs as the caller, with the caller's limit on open files and none of
/// our blocked signals or counters.
class UserCommand {
 public:
  /// The second keeps standard output free for a report that a program will read.
  enum class Output { kInherited, kToStandardError };

  /// To be made before counters are opened, which raises that limit.
  explicit UserCommand(std::vector<std::string> words);

  /// Throws Error if no process can be made. A command that cannot be run says so and ends with 126 or 127.
  void start(Output output = Output::kInherited);
  void send(int signal) const;
  /// Its exit status as a shell gives it, once it has ended.
  [[nodiscard]] std::optional<int> status() const;

 private:
  std::vector<std::string> words_;
  rlimit open_files_{};
  pid_t process_ = 0;
};

}  // namespace pciemon
