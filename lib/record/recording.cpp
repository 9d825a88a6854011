#include "record/recording.h"

#include <fmt/format.h>
#include <zlib.h>

namespace pciemon::record {
namespace {

// Of the kinds that are recorded, in their order.
constexpr std::array<std::string_view, 8> kKindNames{"traffic", "own",  "partial", "repeated",
                                                     "device",  "flow", "host",    "left_out"};

constexpr std::array<std::string_view, 1> kOnlyTime{"time"};

std::span<const std::string_view> names_within(run::SeriesKind kind) {
  if (kind == run::SeriesKind::kFlow) return kFlowNames;
  if (kind == run::SeriesKind::kHost) return kHostFigureNames;
  if (kind == run::SeriesKind::kLeftOut) return kOnlyTime;
  return kDirectionNames;
}

std::string start_of_line(std::string_view entry) {
  return fmt::format(R"(["{:08x}",)", crc32_z(0, reinterpret_cast<const Bytef*>(entry.data()), entry.size()));
}

}  // namespace

std::string column_name(const run::SeriesKey& series) {
  return fmt::format("{}/{}/{}", kKindNames.at(static_cast<std::size_t>(series.kind)), series.place,
                     names_within(series.kind)[series.which]);
}

std::optional<run::SeriesKey> series_named(std::string_view column) {
  const std::size_t first = column.find('/');
  const std::size_t last = column.rfind('/');
  const auto* kind_name = std::ranges::find(kKindNames, column.substr(0, first));
  if (kind_name == kKindNames.end() || first == last) return std::nullopt;
  const auto kind = static_cast<run::SeriesKind>(kind_name - kKindNames.begin());
  const auto names = names_within(kind);
  const auto which = std::ranges::find(names, column.substr(last + 1));
  if (which == names.end()) return std::nullopt;
  return run::SeriesKey{kind, std::string(column.substr(first + 1, last - first - 1)),
                        static_cast<std::size_t>(which - names.begin())};
}

std::string checked_line(std::string_view entry) { return fmt::format("{}{}]\n", start_of_line(entry), entry); }

std::string_view entry_of(std::string_view line) {
  constexpr std::size_t kStartLength = std::string_view(R"(["01234567",)").size();
  if (line.ends_with('\r')) line.remove_suffix(1);
  if (line.size() <= kStartLength || !line.ends_with(']')) return {};
  const std::string_view entry = line.substr(kStartLength, line.size() - kStartLength - 1);
  return line.starts_with(start_of_line(entry)) ? entry : std::string_view();
}

}  // namespace pciemon::record
