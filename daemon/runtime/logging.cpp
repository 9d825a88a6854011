#include "runtime/logging.h"

#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include <cstdlib>

namespace pciemon {
namespace {

// Messages hold no control characters, so these two escapes make a string of JSON and of logfmt.
class QuotedMessage final : public spdlog::custom_flag_formatter {
 public:
  void format(const spdlog::details::log_msg& message, const std::tm& /*time*/, spdlog::memory_buf_t& out) override {
    out.push_back('"');
    for (const char c : message.payload) {
      if (c == '"' || c == '\\') out.push_back('\\');
      out.push_back(c);
    }
    out.push_back('"');
  }
  [[nodiscard]] std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<QuotedMessage>();
  }
};

class SyslogPriority final : public spdlog::custom_flag_formatter {
 public:
  void format(const spdlog::details::log_msg& message, const std::tm& /*time*/, spdlog::memory_buf_t& out) override {
    constexpr std::array<int, 7> kByLevel{LOG_DEBUG, LOG_DEBUG, LOG_INFO, LOG_WARNING, LOG_ERR, LOG_CRIT, LOG_CRIT};
    out.push_back(static_cast<char>('0' + kByLevel.at(static_cast<std::size_t>(message.level))));
  }
  [[nodiscard]] std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<SyslogPriority>();
  }
};

// systemd.exec(5): the variable names the journal's socket, and is inherited by programs whose output goes elsewhere.
bool logs_to_journal() {
  const char* stream = std::getenv("JOURNAL_STREAM");
  struct stat status {};
  return stream != nullptr && ::fstat(STDERR_FILENO, &status) == 0 &&
         fmt::format("{}:{}", status.st_dev, status.st_ino) == stream;
}

std::string pattern_of(const std::string& format) {
  if (format == "journal" || (format == "auto" && logs_to_journal())) return "<%*>%v";
  if (format == "json") return R"({"time":"%Y-%m-%dT%T.%eZ","level":"%l","msg":%q})";
  if (format == "logfmt") return "time=%Y-%m-%dT%T.%eZ level=%l msg=%q";
  return "%Y-%m-%dT%T.%eZ %l: %v";
}

}  // namespace

void configure_logging(const std::string& level, const std::string& format) {
  if (!spdlog::get("pciemon")) spdlog::set_default_logger(spdlog::stderr_logger_mt("pciemon"));
  auto formatter = std::make_unique<spdlog::pattern_formatter>(spdlog::pattern_time_type::utc);
  formatter->add_flag<QuotedMessage>('q').add_flag<SyslogPriority>('*').set_pattern(pattern_of(format));
  spdlog::set_formatter(std::move(formatter));
  spdlog::set_level(spdlog::level::from_str(level));
}

}  // namespace pciemon
