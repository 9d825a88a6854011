#include "model/place.h"

#include <fmt/format.h>

#include <array>

namespace pciemon {

std::string to_string(const StackId& stack, std::optional<int> part) {
  return fmt::format("socket{}{}/stack{}{}", stack.die.socket,
                     stack.die.index > 0 ? fmt::format("/die{}", stack.die.index) : "", stack.unit,
                     part ? fmt::format("/part{}", *part) : "");
}

std::string name_of_place(const StackId& stack, std::optional<int> part) {
  return to_string(stack, part) + (part ? "" : "/all");
}

std::string as_setting(const StackId& stack, int part) {
  return fmt::format("{{socket: {}, {}stack: {}, part: {}}}", stack.die.socket,
                     stack.die.index > 0 ? fmt::format("die: {}, ", stack.die.index) : "", stack.unit, part);
}

std::string_view to_string(Mapping mapping) {
  constexpr std::array<std::string_view, 5> kNames{"kernel", "registers", "measured", "config", "unknown"};
  return kNames.at(static_cast<std::size_t>(mapping));
}

}  // namespace pciemon
