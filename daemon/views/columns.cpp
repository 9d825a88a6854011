#include "views/columns.h"

#include <fmt/format.h>

#include <algorithm>
#include <cwchar>

namespace pciemon::views {

std::string fit(std::string_view text, std::size_t columns) {
  std::string fitted;
  std::size_t used = 0;
  while (!text.empty()) {
    std::mbstate_t state{};
    wchar_t character = 0;
    const std::size_t length = std::mbrtowc(&character, text.data(), text.size(), &state);
    const int width = length >= 1 && length <= text.size() ? ::wcwidth(character) : -1;
    const auto needed = static_cast<std::size_t>(width < 0 ? 1 : width);
    const std::size_t taken = width < 0 ? 1 : length;
    // The last column is kept for a mark that something is cut off.
    if (used + needed + (taken < text.size() ? 1 : 0) > columns) {
      if (used++ < columns) fitted += '~';
      break;
    }
    fitted += width < 0 ? "?" : text.substr(0, length);
    used += needed;
    text.remove_prefix(taken);
  }
  return fitted.append(columns - std::min(used, columns), ' ');
}

std::string fit_name(std::string name, std::size_t columns) {
  for (const auto& [word, letters] : {std::pair{"socket", "s"}, {"/die", "/d"}, {"/stack", "/st"}, {"/part", "/p"}}) {
    const auto at =
        name.size() > columns && name.find("/st") != std::string::npos ? name.find(word) : std::string::npos;
    if (at != std::string::npos) name.replace(at, std::string_view(word).size(), letters);
  }
  const bool is_ascii = std::ranges::all_of(name, [](unsigned char c) { return c < 0x80; });
  const std::size_t end = columns / 3;
  if (is_ascii && name.size() > columns) return fit(name, columns - end) + name.substr(name.size() - end);
  return fit(name, columns);
}

std::vector<const analysis::StatusRow*> rows_of(const analysis::PortStatus& port, DeviceRows which, std::size_t& folded,
                                                bool is_crowded) {
  using Row = analysis::StatusRow;
  if (which != DeviceRows::kAll && port.rank == Row::kIdle) {
    ++folded;
    return {};
  }
  std::vector<const Row*> rows{&port};
  for (const Row& device : port.device_rows) {
    if (which == DeviceRows::kNone || (device.rank == Row::kRepeats && port.source == FigureSource::kOwnCounts))
      continue;
    if (which == DeviceRows::kAll || device.rank <= (is_crowded ? Row::kAlwaysShown : Row::kBusy)) {
      rows.push_back(&device);
    } else if (device.rank != Row::kRepeats) {
      ++folded;
    }
  }
  return rows;
}

std::string megabytes(std::optional<double> bytes) { return bytes ? fmt::format("{:.1f}", *bytes / 1e6) : "-"; }

std::string percent(std::optional<double> ratio) { return ratio ? fmt::format("{:.0f}%", 100 * *ratio) : "-"; }

}  // namespace pciemon::views
