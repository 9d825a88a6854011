#include "runtime/event_loop.h"

#include <pthread.h>
#include <systemd/sd-event.h>

#include <algorithm>
#include <utility>

#include "host/error.h"

namespace pciemon {
namespace {

constexpr std::uint64_t kTimerAccuracyMicroseconds = 1000;

std::uint64_t microseconds_in(Duration time) {
  return static_cast<std::uint64_t>(std::chrono::ceil<std::chrono::microseconds>(time).count());
}

std::uint64_t monotonic_microseconds() { return microseconds_in(SteadyClock().now().time_since_epoch()); }

// sd-event returns a negative errno.
void check_event_call(int result, const char* operation) {
  if (result < 0) throw system_failure(operation, -result);
}

sd_event* new_event() {
  sd_event* event = nullptr;
  check_event_call(sd_event_new(&event), "make an event loop");
  return event;
}

}  // namespace

Signals::Signals(std::initializer_list<int> numbers) {
  sigemptyset(&held_);
  for (const int number : numbers) sigaddset(&held_, number);
  ::pthread_sigmask(SIG_BLOCK, &held_, nullptr);
}

std::optional<int> Signals::wait(Duration timeout) const {
  timeout = std::max(timeout, Duration::zero());
  const auto seconds = std::chrono::floor<std::chrono::seconds>(timeout);
  const timespec limit{seconds.count(), (timeout - seconds).count()};
  const int number = ::sigtimedwait(&held_, nullptr, &limit);
  return number > 0 ? std::optional(number) : std::nullopt;
}

struct EventLoop::Source {
  Source(EventLoop& owner, Handler action) : loop(owner), handler(std::move(action)) {}
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  ~Source() { sd_event_source_disable_unref(source); }

  // An exception must not cross libsystemd's C frames, so it is kept until the loop has returned.
  int call() noexcept {
    try {
      handler();
    } catch (...) {
      loop.failure_ = std::current_exception();
    }
    return 0;
  }

  EventLoop& loop;
  Handler handler;
  sd_event_source* source = nullptr;
  int signal = 0;
  std::uint64_t period_microseconds = 0;
};

EventLoop::EventLoop(std::initializer_list<int> signals) : signals_(signals), event_(new_event(), sd_event_unref) {}

EventLoop::~EventLoop() = default;

void EventLoop::on_signal(int signal, Handler handler) {
  std::erase_if(sources_, [&](const Source& source) { return source.signal == signal; });
  Source& added = sources_.emplace_back(*this, std::move(handler));
  added.signal = signal;
  const auto on_event = [](sd_event_source* /*source*/, const signalfd_siginfo* /*info*/, void* own) {
    return static_cast<Source*>(own)->call();
  };
  check_event_call(sd_event_add_signal(event_.get(), &added.source, signal, on_event, &added), "wait for a signal");
}

void EventLoop::every(Duration period, Handler handler) {
  Source& added = sources_.emplace_back(*this, std::move(handler));
  added.period_microseconds = microseconds_in(period);
  const auto on_event = [](sd_event_source* source, std::uint64_t due, void* own) {
    Source& timer = *static_cast<Source*>(own);
    const std::uint64_t late = std::max(monotonic_microseconds(), due) - due;
    sd_event_source_set_time(source, due + (late / timer.period_microseconds + 1) * timer.period_microseconds);
    return timer.call();
  };
  check_event_call(sd_event_add_time(event_.get(), &added.source, CLOCK_MONOTONIC,
                                     monotonic_microseconds() + added.period_microseconds, kTimerAccuracyMicroseconds,
                                     on_event, &added),
                   "start a timer");
  check_event_call(sd_event_source_set_enabled(added.source, SD_EVENT_ON), "start a timer");
}

void EventLoop::on_readable(int fd, Handler handler) {
  Source& added = sources_.emplace_back(*this, std::move(handler));
  const auto on_event = [](sd_event_source* /*source*/, int /*fd*/, std::uint32_t events, void* own) {
    Source& input = *static_cast<Source*>(own);
    if ((events & (EPOLLHUP | EPOLLERR)) != 0) input.loop.stop();
    return input.call();
  };
  check_event_call(sd_event_add_io(event_.get(), &added.source, fd, EPOLLIN, on_event, &added), "wait for input");
}

void EventLoop::dispatch(std::optional<Duration> longest_wait) {
  check_event_call(sd_event_run(event_.get(), longest_wait ? microseconds_in(*longest_wait) : UINT64_MAX),
                   "wait for events");
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void EventLoop::run() {
  for (stopped_ = false; !stopped_;) dispatch(std::nullopt);
}

bool EventLoop::run_for(Duration time) {
  const SteadyClock clock;
  const TimePoint end = clock.now() + time;
  for (stopped_ = false; !stopped_ && clock.now() < end;) dispatch(std::max(end - clock.now(), Duration::zero()));
  return !stopped_;
}

}  // namespace pciemon
