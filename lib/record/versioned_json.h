#pragma once

#include <functional>
#include <string>

#include "host/json.h"
#include "model/place.h"

/// What the JSON files that pciemon saves have in common.
namespace pciemon::record {

inline constexpr std::size_t kLargestStateFile = std::size_t{1} << 20U;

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

Json stack_to_json(const StackId& stack);
StackId stack_from_json(const nlohmann::json& json);

}  // namespace pciemon::record
