#include "record/recording.h"

#include <fmt/format.h>
#include <zlib.h>

namespace pciemon::record {
namespace {

std::string start_of_line(std::string_view entry) {
  return fmt::format(R"(["{:08x}",)", crc32_z(0, reinterpret_cast<const Bytef*>(entry.data()), entry.size()));
}

}  // namespace

std::string checked_line(std::string_view entry) { return fmt::format("{}{}]\n", start_of_line(entry), entry); }

std::string_view entry_of(std::string_view line) {
  constexpr std::size_t kStartLength = std::string_view(R"(["01234567",)").size();
  if (line.ends_with('\r')) line.remove_suffix(1);
  if (line.size() <= kStartLength || !line.ends_with(']')) return {};
  const std::string_view entry = line.substr(kStartLength, line.size() - kStartLength - 1);
  return line.starts_with(start_of_line(entry)) ? entry : std::string_view();
}

}  // namespace pciemon::record
