#pragma once

#include <nlohmann/json.hpp>
#include <optional>

/// An absent value is null.
template <typename T>
struct nlohmann::adl_serializer<std::optional<T>> {
  template <typename Json>
  static void to_json(Json& json, const std::optional<T>& value) {
    json = value ? Json(*value) : Json();
  }

  template <typename Json>
  static void from_json(const Json& json, std::optional<T>& value) {
    value = json.is_null() ? std::nullopt : std::optional(json.template get<T>());
  }
};

namespace pciemon {

/// It keeps the keys of an object in the order in which they were written.
using Json = nlohmann::ordered_json;

/// With a final newline, and on one line unless `indent` is given.
template <typename AnyJson = Json>
std::string dump(const AnyJson& json, int indent = -1) {
  return json.dump(indent, ' ', false, AnyJson::error_handler_t::replace) + "\n";
}

}  // namespace pciemon
