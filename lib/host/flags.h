#pragma once

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "host/text.h"
#include "host/units.h"

/// Flags whose values have a type of ours. CLI11 refuses a bad value before any command runs.
namespace pciemon {

/// Accepts the text for which `parse` returns true, or an optional with a value. `form` describes such text.
template <typename Parse>
CLI::Validator is_of_form(Parse parse, const std::string& form) {
  const auto complaint = [parse, form](const std::string& text) {
    return parse(text) ? std::string() : fmt::format("expected {}, found '{}'", form, printable(text));
  };
  return {complaint, ""};
}

/// For the transform of a flag with an integer. CLI11 would read 010 as octal.
inline std::string in_decimal(const std::string& text) {
  const auto number = parse_integer<long>(text);
  return number ? std::to_string(*number) : text;
}

/// Adds a flag whose text `parse` turns into a value, or into an empty optional if it is not of the accepted `form`.
template <typename Target, typename Parse>
CLI::Option* add_parsed_flag(CLI::App& command, const std::string& name, Target& target, Parse parse,
                             const std::string& form, const std::string& help) {
  return command
      .add_option_function<std::string>(
          name, [&target, parse](const std::string& text) { target = *parse(text); }, help)
      ->check(is_of_form(parse, form));
}

/// `Target` is a Duration, or an optional one.
template <typename Target>
CLI::Option* add_duration_flag(CLI::App& command, const std::string& name, Target& target, const std::string& help) {
  return add_parsed_flag(command, name, target, parse_flag_duration, "a time such as 500ms, 10s or 2h", help)
      ->type_name("TIME");
}

}  // namespace pciemon
