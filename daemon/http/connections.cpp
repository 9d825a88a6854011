#include "http/connections.h"

#include <sys/socket.h>

#include <algorithm>

namespace pciemon::http {

void Connections::opened(int socket, TimePoint now) {
  const std::lock_guard lock(mutex_);
  if (waiting_since_.size() >= most_) {
    const auto oldest = std::ranges::min_element(waiting_since_, {}, [](const auto& entry) { return entry.second; });
    ::shutdown(oldest->first, SHUT_RDWR);
    waiting_since_.erase(oldest);
  }
  waiting_since_[socket] = now;
}

void Connections::answered(int socket, TimePoint now) {
  const std::lock_guard lock(mutex_);
  if (const auto entry = waiting_since_.find(socket); entry != waiting_since_.end()) entry->second = now;
}

void Connections::closed(int socket) {
  const std::lock_guard lock(mutex_);
  waiting_since_.erase(socket);
}

void Connections::close_waiting_since(TimePoint limit) {
  const std::lock_guard lock(mutex_);
  std::erase_if(waiting_since_, [&](const auto& entry) {
    if (entry.second > limit) return false;
    ::shutdown(entry.first, SHUT_RDWR);
    return true;
  });
}

}  // namespace pciemon::http
