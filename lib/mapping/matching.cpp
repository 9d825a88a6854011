#include "mapping/matching.h"

#include <algorithm>

namespace pciemon::mapping {
namespace {

using Agreements = std::vector<Agreement>;  // of one subject, with each counter

bool agrees(Agreement agreement) { return agreement == Agreement::kFollows || agreement == Agreement::kSteadilyEqual; }

std::optional<std::size_t> only_counter_left(const Agreements& row) {
  const auto is_left = [](Agreement agreement) { return agreement != Agreement::kRuledOut; };
  if (std::ranges::count_if(row, is_left) != 1) return std::nullopt;
  return static_cast<std::size_t>(std::ranges::find_if(row, is_left) - row.begin());
}

bool is_enough(const Subject& subject, std::size_t counter, Agreement agreement) {
  if (subject.mapped_to != counter)
    return agreement == Agreement::kFollows && !subject.has_unmetered_device_behind_switch;
  return subject.has_switch ? agreement == Agreement::kFollows : agrees(agreement);
}

}  // namespace

std::map<std::size_t, std::size_t> match(const std::vector<Subject>& subjects,
                                         const std::vector<RateSeries>& counters) {
  std::vector<Agreements> table(subjects.size());
  for (std::size_t subject = 0; subject < subjects.size(); ++subject) {
    for (const RateSeries& counted : counters) table[subject].push_back(compare(subjects[subject].own, counted));
  }

  // A busy counter never lacks a quiet subject's bytes. It stops being a rival once its own subject has been found.
  std::map<std::size_t, std::size_t> matches;
  for (bool has_found_more = true; has_found_more;) {
    has_found_more = false;
    for (std::size_t subject = 0; subject < subjects.size(); ++subject) {
      const auto counter = only_counter_left(table[subject]);
      if (!counter || !is_enough(subjects[subject], *counter, table[subject][*counter])) continue;
      if (std::ranges::count_if(table, [&](const Agreements& row) { return agrees(row[*counter]); }) > 1) continue;
      matches[subject] = *counter;
      for (Agreements& row : table) row[*counter] = Agreement::kRuledOut;
      has_found_more = true;
    }
  }
  return matches;
}

}  // namespace pciemon::mapping
