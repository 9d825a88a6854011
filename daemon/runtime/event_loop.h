#pragma once

#include <csignal>
#include <exception>
#include <functional>
#include <list>
#include <memory>
#include <optional>

#include "host/clock.h"

struct sd_event;

namespace pciemon {

/// Holds signals back, to be taken one at a time. Made before any thread starts, it holds for all threads.
class Signals {
 public:
  Signals(std::initializer_list<int> numbers);

  /// The next signal, or nothing if none came in time.
  [[nodiscard]] std::optional<int> wait(Duration timeout) const;

 private:
  sigset_t held_{};
};

/// What a command's main thread waits in: signals, timers and input, through libsystemd's sd-event.
class EventLoop {
 public:
  using Handler = std::function<void()>;

  /// Blocks these signals, so it must be made before any thread starts. One that gets no handler is ignored.
  explicit EventLoop(std::initializer_list<int> signals);
  ~EventLoop();

  /// A later handler for the same signal replaces the earlier one.
  void on_signal(int signal, Handler handler);
  /// Periods that are missed while the process does not run are skipped.
  void every(Duration period, Handler handler);
  /// The loop stops when the other end hangs up.
  void on_readable(int fd, Handler handler);

  /// Calls the handlers until one of them calls stop(), or throws. It can be run again.
  void run();
  /// Like run(), for at most this long. Returns false if a handler stopped it before that.
  bool run_for(Duration time);
  void stop() { stopped_ = true; }

  /// For work that cannot return to the loop, and has to ask for signals itself.
  [[nodiscard]] const Signals& signals() const { return signals_; }

 private:
  struct Source;

  void dispatch(std::optional<Duration> longest_wait);

  Signals signals_;
  std::unique_ptr<sd_event, sd_event* (*)(sd_event*)> event_;
  std::list<Source> sources_;
  bool stopped_ = false;
  std::exception_ptr failure_;
};

}  // namespace pciemon
