#include "http/passwords.h"

#include <crypt.h>
#include <gnutls/crypto.h>
#include <gnutls/gnutls.h>

#include <memory>

#include "host/text.h"

namespace pciemon::http {
namespace {

std::string fingerprint(const std::string& hash, const std::string& password) {
  const std::string salted = hash + password;
  std::string digest(gnutls_hash_get_len(GNUTLS_DIG_SHA256), '\0');
  return gnutls_hash_fast(GNUTLS_DIG_SHA256, salted.data(), salted.size(), digest.data()) == 0 ? digest : salted;
}

bool same_secret(std::string_view a, std::string_view b) {
  return a.size() == b.size() && gnutls_memcmp(a.data(), b.data(), a.size()) == 0;
}

}  // namespace

bool is_bcrypt_hash(std::string_view text) {
  const auto fields = split(text, '$');
  if (fields.size() != 4 || !fields[0].empty() || fields[2].size() != 2) return false;
  const auto cost = parse_integer<int>(fields[2]);
  const bool known_version = fields[1] == "2a" || fields[1] == "2b" || fields[1] == "2y";
  constexpr std::string_view kAlphabet = "./ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
  return known_version && cost >= 4 && cost <= 16 && fields[3].size() == 53 &&
         fields[3].find_first_not_of(kAlphabet) == std::string_view::npos;
}

Passwords::Passwords(std::map<std::string, std::string> hashes)
    : hashes_(std::move(hashes)), thread_([this](const std::stop_token& stop) { work(stop); }) {}

bool Passwords::remembers(const std::string& user, const std::string& password) const {
  const auto hash = hashes_.find(user);
  const std::string offered = fingerprint(hash != hashes_.end() ? hash->second : "", password);
  const std::lock_guard lock(mutex_);
  const auto known = remembered_.find(user);
  return known != remembered_.end() && same_secret(known->second, offered);
}

bool Passwords::check(std::string user, std::string password, const std::function<void()>& started,
                      std::function<void()> finished) {
  const std::lock_guard lock(mutex_);
  if (thread_.get_stop_token().stop_requested() || queue_.size() >= kLongestQueue) return false;
  started();
  queue_.push_back({std::move(user), std::move(password), std::move(finished)});
  wake_.notify_one();
  return true;
}

// An unknown user takes as long as a known one, so that the time does not tell which users exist.
bool Passwords::verify(const Check& check) const {
  const auto entry = hashes_.find(check.user);
  const std::string& hash = (entry != hashes_.end() ? entry : hashes_.begin())->second;
  const auto scratch = std::make_unique<crypt_data>();
  const char* computed = ::crypt_rn(check.password.c_str(), hash.c_str(), scratch.get(), sizeof(crypt_data));
  return computed != nullptr && same_secret(computed, hash) && entry != hashes_.end();
}

void Passwords::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (wake_.wait(lock, stop, [this] { return !queue_.empty(); })) {
    const Check check = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    if (!stop.stop_requested() && !remembers(check.user, check.password) && verify(check)) {
      const std::lock_guard remembering(mutex_);
      remembered_[check.user] = fingerprint(hashes_.at(check.user), check.password);
    }
    check.finished();
    lock.lock();
  }
}

void Passwords::stop() {
  thread_.request_stop();
  if (thread_.joinable()) thread_.join();
}

}  // namespace pciemon::http
