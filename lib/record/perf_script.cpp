#include "record/perf_script.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "host/text.h"

namespace pciemon::record {
namespace {

constexpr auto kNowhere = std::string_view::npos;

// Of "ffffffff81000000 do_syscall_64 ([kernel.kallsyms])". A C++ function has spaces and brackets too.
std::optional<std::string> function_in(std::string_view text) {
  constexpr std::string_view kUnknown = "[unknown]";
  text = trim(text);
  const auto address_end = text.find(' ');
  const auto file_start = std::min(text.find(" (/"), text.find(" (["));
  if (file_start == kNowhere || file_start < address_end || !text.ends_with(')')) return std::nullopt;
  const std::string_view name = trim(text.substr(address_end, file_start - address_end));
  const std::string_view file = text.substr(file_start + 2, text.size() - file_start - 3);
  if (file.starts_with("[kernel.")) return fmt::format("{} [kernel]", name);
  if (name != kUnknown || file == kUnknown) return std::string(name);
  return fmt::format("[no symbol, in {}]", split(file, '/').back());
}

// The idle task also handles the interrupts of a CPU that has nothing else to do, and that work does count.
bool is_idling(std::string_view program, std::string_view function) {
  constexpr std::array<std::string_view, 4> kIdleWords{"idle", "halt", "cstate", "[unknown]"};
  return program == "swapper" &&
         std::ranges::any_of(kIdleWords, [&](std::string_view word) { return function.find(word) != kNowhere; });
}

}  // namespace

// A program's name can hold anything, so each " [" is tried as the start of the CPU's number.
std::optional<PerfSample> parse_perf_script_line(std::string_view line) {
  for (auto open = line.find(" ["); open != kNowhere; open = line.find(" [", open + 1)) {
    const auto close = line.find("] ", open);
    const auto colon = line.find(": ", close);
    if (colon == kNowhere) break;
    const auto cpu = parse_integer<int>(line.substr(open + 2, close - open - 2));
    const auto time = parse_quantity(trim(line.substr(close + 1, colon - close - 1)));
    if (!cpu || !time || !time->unit.empty()) continue;
    const std::string_view program = trim(line.substr(0, open));
    const auto function = function_in(line.substr(colon + 1));
    if (!function || is_idling(program, *function)) break;
    return PerfSample{TimePoint(from_seconds(time->value)), *cpu, {*function, std::string(program)}};
  }
  return std::nullopt;
}

}  // namespace pciemon::record
