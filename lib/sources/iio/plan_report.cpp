#include "iio/plan_report.h"

#include <fmt/format.h>

#include <algorithm>

#include "host/text.h"

namespace pciemon::iio {
namespace {

std::string describe_parts(PartMask parts, PartMask all) {
  if (parts == all) return "all parts";
  std::vector<std::string> numbers;
  for (int part = 0; mask_of(part) <= parts; ++part) {
    if ((parts & mask_of(part)) != 0) numbers.push_back(std::to_string(part));
  }
  return "part " + join(numbers, "+");
}

std::string describe_group(const PlannedGroup& group, PartMask all) {
  if (group.is_iommu) return group.custom_name;
  if (group.purpose == Purpose::kCustom) return fmt::format("the configured event '{}'", group.custom_name);
  std::vector<std::string> events;
  for (const PlannedEvent& event : group.events) {
    std::vector<std::string> flows;
    for (const Flow flow : event.flows) flows.emplace_back(kFlowNames.at(flow));
    events.push_back(fmt::format("{}{} of {}", join(flows, "+"), event.measure == Measure::kRequests ? " requests" : "",
                                 describe_parts(event.parts, all)));
  }
  return join(events, ", ");
}

}  // namespace

std::string plan_text(const CountingPlan& plan) {
  std::string text;
  for (const UnitPlan& unit : plan) {
    text += fmt::format("{}, with {} more groups in reserve\n", to_string(unit.stack),
                        std::ranges::count(unit.groups, GroupUse::kReserve, &PlannedGroup::use));
    for (const PlannedGroup& group : unit.groups) {
      if (group.use == GroupUse::kReserve) continue;
      text += fmt::format("  {:12} {}\n", group.use == GroupUse::kAlwaysOn ? "always on" : "multiplexed",
                          describe_group(group, unit.all_parts));
    }
  }
  return text;
}

}  // namespace pciemon::iio
