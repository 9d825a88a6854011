#pragma once

#include <nlohmann/json.hpp>
#include <optional>

namespace pciemon::views {

using Json = nlohmann::ordered_json;

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

/// With a final newline, and on one line unless `indent` is given.
inline std::string dump(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace pciemon::views
