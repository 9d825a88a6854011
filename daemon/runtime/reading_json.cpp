#include "runtime/reading_json.h"

#include <fmt/format.h>

#include "host/error.h"
#include "host/version.h"
#include "record/path_json.h"

template <>
struct nlohmann::adl_serializer<pciemon::Duration> {
  static void to_json(json& value, pciemon::Duration time) { value = time.count(); }
  static void from_json(const json& value, pciemon::Duration& time) {
    time = pciemon::Duration(value.get<std::int64_t>());
  }
};

template <>
struct nlohmann::adl_serializer<pciemon::TimePoint> {
  static void to_json(json& value, pciemon::TimePoint time) { value = time.time_since_epoch(); }
  static void from_json(const json& value, pciemon::TimePoint& time) {
    time = pciemon::TimePoint(value.get<pciemon::Duration>());
  }
};

// nlohmann finds these conversions in the namespace of their types.
namespace pciemon {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Progress, amount, time)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Peak, since, bytes_per_second)

namespace run {
// A reading has thousands of them, so they are spared the names of their members.
void to_json(nlohmann::json& json, const SeriesKey& key) { json = {key.kind, key.place, key.which, key.band}; }
void from_json(const nlohmann::json& json, SeriesKey& key) { key = {json.at(0), json.at(1), json.at(2), json.at(3)}; }

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reading, taken, counting_since, host, processor, rounding, simulated, trouble, paths,
                                   missing_devices, why_devices_are_forgotten, totals, ceilings, peaks)
}  // namespace run

std::string reading_to_json(const run::Reading& reading) {
  nlohmann::json json(reading);
  json["version"] = version_and_revision();
  return dump(json);
}

run::Reading reading_from_json(const std::string& text) {
  try {
    const auto json = nlohmann::json::parse(text);
    if (json.at("version") != version_and_revision())
      throw Error(
          printable(fmt::format("the daemon is of version {}; restart it, or use --local", json.at("version").dump())));
    return json.get<run::Reading>();
  } catch (const nlohmann::json::exception& error) {
    throw Error(printable(fmt::format(
        "the answer is not a reading of this pciemon: {}; restart the daemon, or use --local", error.what())));
  }
}

}  // namespace pciemon
