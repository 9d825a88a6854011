#pragma once

#include <algorithm>

#include "host/error.h"
#include "host/json.h"
#include "model/figure.h"

/// In JSON, a named state is its name.
namespace pciemon {

template <typename State, std::size_t Count>
State state_named(const nlohmann::json& json, const std::array<std::string_view, Count>& names) {
  const auto name = std::ranges::find(names, json.get<std::string>());
  if (name == names.end()) throw Error(json.dump() + " is no state that this pciemon knows");
  return static_cast<State>(name - names.begin());
}

template <typename AnyJson>
void to_json(AnyJson& json, Trust trust) {
  json = to_string(trust);
}
inline void from_json(const nlohmann::json& json, Trust& trust) { trust = state_named<Trust>(json, kTrustNames); }

template <typename AnyJson>
void to_json(AnyJson& json, FigureSource source) {
  json = to_string(source);
}
inline void from_json(const nlohmann::json& json, FigureSource& source) {
  source = state_named<FigureSource>(json, kFigureSourceNames);
}

}  // namespace pciemon
