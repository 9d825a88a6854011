#include "record/trial_json.h"

#include <cmath>

#include "host/text.h"
#include "model/json.h"
#include "record/versioned_json.h"

namespace pciemon::record {
namespace {

using verify::Counter;

constexpr std::array<std::string_view, 5> kCounterKindNames{"bytes", "requests", "free_running", "host", "own"};

std::string_view name_of_what(const Counter& counter) {
  if (counter.kind == Counter::Kind::kHost) return kHostFigureNames.at(counter.what);
  return counter.kind == Counter::Kind::kOwn ? kDirectionNames.at(counter.what) : kFlowNames.at(counter.what);
}

std::size_t what_named(const nlohmann::json& written, Counter::Kind kind) {
  if (kind == Counter::Kind::kHost) return state_named<HostFigure>(written, kHostFigureNames);
  if (kind == Counter::Kind::kOwn) return state_named<Direction>(written, kDirectionNames);
  return state_named<Flow>(written, kFlowNames);
}

// A counter that counted nothing in a pass has no bytes and times, but for one that did not run.
Json pass_to_json(const verify::Pass& pass) {
  Json written{{"moved", Json::array()}, {"counters", Json::array()}};
  std::map<Counter, std::vector<Progress>> by_counter;
  for (std::size_t slice = 0; slice < pass.size(); ++slice) {
    written["moved"].push_back(std::llround(pass[slice].moved));
    for (const auto& [counter, counted] : pass[slice].counts)
      by_counter.try_emplace(counter, pass.size()).first->second.at(slice) = counted;
  }
  for (const auto& [counter, slices] : by_counter) {
    Json entry = stack_to_json(counter.unit);
    entry.update({{"kind", kCounterKindNames.at(static_cast<std::size_t>(counter.kind))},
                  {"parts", counter.parts},
                  {"what", name_of_what(counter)}});
    const auto is_plain_zero = [](const Progress& counted) {
      return counted.amount == 0 && counted.time > Duration::zero();
    };
    for (const Progress& counted : std::ranges::all_of(slices, is_plain_zero) ? std::vector<Progress>() : slices) {
      entry["bytes"].push_back(std::round(counted.amount));
      entry["nanoseconds"].push_back(counted.time.count());
    }
    written["counters"].push_back(std::move(entry));
  }
  return written;
}

verify::Pass pass_from(const nlohmann::json& written) {
  verify::Pass pass;
  for (const auto& moved : written.at("moved")) pass.push_back({moved, {}});
  for (const auto& entry : written.at("counters")) {
    const auto kind = state_named<Counter::Kind>(entry.at("kind"), kCounterKindNames);
    const Counter counter{kind, stack_from_json(entry), entry.at("parts"), what_named(entry.at("what"), kind)};
    for (std::size_t slice = 0; slice < pass.size(); ++slice) {
      Progress& counted = pass[slice].counts[counter] = {0, std::chrono::seconds(1)};
      if (entry.contains("bytes"))
        counted = {entry.at("bytes").at(slice), Duration(entry.at("nanoseconds").at(slice).get<std::int64_t>())};
    }
  }
  return pass;
}

}  // namespace

Json trials_to_json(const std::vector<verify::Trial>& trials) {
  Json all = Json::array();
  for (const verify::Trial& trial : trials) {
    Json written{{"load", verify::kLoadKindNames.at(static_cast<std::size_t>(trial.kind))},
                 {"port", trial.port},
                 {"subject", trial.subject},
                 {"device", trial.device ? to_string(*trial.device) : ""},
                 {"socket", trial.socket},
                 {"directions", Json::array()},
                 {"why_not", trial.why_not},
                 {"has_no_other_way", trial.has_no_other_way},
                 {"passes", Json::array()}};
    for (const Direction direction : trial.directions) written["directions"].push_back(kDirectionNames.at(direction));
    for (const verify::Pass& pass : trial.passes) written["passes"].push_back(pass_to_json(pass));
    all.push_back(std::move(written));
  }
  return all;
}

std::vector<verify::Trial> trials_from(const nlohmann::json& written) {
  std::vector<verify::Trial> trials;
  for (const auto& entry : written) {
    const auto text = [&](const char* key) { return printable(entry.at(key).get<std::string>()); };
    verify::Trial trial{state_named<verify::LoadKind>(entry.at("load"), verify::kLoadKindNames),
                        text("port"),
                        text("subject"),
                        pci::parse_address(text("device")),
                        entry.at("socket"),
                        {},
                        text("why_not")};
    const bool is_of_a_gpu = trial.kind == verify::LoadKind::kUpload || trial.kind == verify::LoadKind::kDownload;
    trial.has_no_other_way = entry.value("has_no_other_way", is_of_a_gpu);
    for (const auto& name : entry.at("directions"))
      trial.directions.push_back(state_named<Direction>(name, kDirectionNames));
    for (const auto& pass : entry.at("passes")) trial.passes.push_back(pass_from(pass));
    if (!trial.port.empty() && !trial.passes.empty() && (!trial.device || trial.directions.empty()))
      throw Error("a trial has counts, and no device or direction");
    trials.push_back(std::move(trial));
  }
  return trials;
}

}  // namespace pciemon::record
