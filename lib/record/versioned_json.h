#pragma once

#include <fmt/format.h>

#include <functional>
#include <string>

#include "host/error.h"
#include "host/json.h"
#include "host/text.h"
#include "model/place.h"

/// What the JSON files that pciemon saves have in common.
namespace pciemon::record {

inline constexpr std::size_t kLargestStateFile = std::size_t{4} << 20U;

struct SavedFile {
  std::string name;
  std::string_view kind;  ///< Such as "a capture".
  int newest_format = 1;
};

/// Refuses a text that nests deeper, or has longer strings, than any that pciemon writes, before it is built.
/// Throws Error, or an exception of the JSON library.
nlohmann::json parse_within_limits(std::string_view text);

/// Checks the text's `format_version`, and hands it to `read`. Whatever goes wrong is thrown as an Error that names the
/// file.
void read_versioned_json(std::string_view text, const SavedFile& file,
                         const std::function<void(const nlohmann::json&)>& read);

/// A value of a file that people edit. Throws Error with the key and `form`, such as "a whole number".
template <typename T>
T value_at(const nlohmann::json& json, const char* key, std::string_view form) {
  try {
    return json.at(key).get<T>();
  } catch (const nlohmann::json::exception&) {
    throw Error(fmt::format("the key '{}' {}; expected {}", key,
                            json.contains(key) ? "has a wrong value" : "is missing", form));
  }
}

inline std::string text_at(const nlohmann::json& json, const char* key) {
  return printable(value_at<std::string>(json, key, "a text in double quotes"));
}

inline nlohmann::json::array_t list_at(const nlohmann::json& json, const char* key) {
  return value_at<nlohmann::json::array_t>(json, key, "a list in square brackets");
}

Json stack_to_json(const StackId& stack);
StackId stack_from_json(const nlohmann::json& json);

}  // namespace pciemon::record
