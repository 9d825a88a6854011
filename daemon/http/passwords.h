#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>

namespace pciemon::http {

/// Whether this is a bcrypt hash, as `htpasswd -B` writes them.
bool is_bcrypt_hash(std::string_view text);

/// Checks passwords against bcrypt hashes. That is slow by design, so it happens on a thread of its own, and a password
/// that was right is remembered: wrong guesses cannot hold up a scraper that has got in before.
class Passwords {
 public:
  /// At most this many checks wait their turn.
  static constexpr std::size_t kLongestQueue = 16;

  explicit Passwords(std::map<std::string, std::string> hashes);

  [[nodiscard]] bool remembers(const std::string& user, const std::string& password) const;
  /// Calls `started` and later, from the other thread, `finished`; a right password is remembered by then.
  /// Returns false, and calls neither, if the queue is full or stopped.
  bool check(std::string user, std::string password, const std::function<void()>& started,
             std::function<void()> finished);
  /// Finishes the waiting checks without doing them, and accepts no more.
  void stop();

 private:
  struct Check {
    std::string user;
    std::string password;
    std::function<void()> finished;
  };

  void work(const std::stop_token& stop);
  [[nodiscard]] bool verify(const Check& check) const;

  const std::map<std::string, std::string> hashes_;
  mutable std::mutex mutex_;
  std::condition_variable_any wake_;
  std::deque<Check> queue_;
  std::map<std::string, std::string> remembered_;  ///< By user, the SHA-256 of hash and password.
  std::jthread thread_;
};

}  // namespace pciemon::http
