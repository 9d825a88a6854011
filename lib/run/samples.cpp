#include "run/samples.h"

#include <algorithm>
#include <tuple>

namespace pciemon::run {
namespace {

constexpr std::size_t kRowsToKeep = 300'000;
constexpr std::size_t kFewestRowsOfASlot = 16;

}  // namespace

void Samples::add(SampleCount sample) {
  rows_.push_back(sample);
  if (rows_.size() > 3 * kRowsToKeep) summarise();
}

void Samples::finish() {
  merge_equal_rows();
  if (rows_.size() > kRowsToKeep) summarise();
}

void Samples::merge_equal_rows() {
  const auto key = [](const SampleCount& row) { return std::tie(row.tenth, row.function, row.socket); };
  for (SampleCount& row : rows_) row.tenth -= row.tenth % tenths_in_a_slot_;
  std::ranges::sort(rows_, {}, key);
  std::size_t kept = 0;
  for (const SampleCount& row : rows_) {
    if (kept > 0 && key(rows_[kept - 1]) == key(row)) {
      rows_[kept - 1].count += row.count;
    } else {
      rows_[kept++] = row;
    }
  }
  rows_.resize(kept);
}

void Samples::summarise() {
  const std::size_t last_tenth = std::ranges::max(rows_, {}, &SampleCount::tenth).tenth;
  tenths_in_a_slot_ = std::max(tenths_in_a_slot_, 10U);
  while (last_tenth / tenths_in_a_slot_ * kFewestRowsOfASlot > kRowsToKeep) tenths_in_a_slot_ *= 2;
  merge_equal_rows();
  const std::size_t rows_of_a_slot = kRowsToKeep / (last_tenth / tenths_in_a_slot_ + 1);
  std::ranges::sort(rows_, {}, [](const SampleCount& row) { return std::pair(row.tenth, ~row.count); });
  std::size_t rank = 0;
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    rank = i > 0 && rows_[i - 1].tenth == rows_[i].tenth ? rank + 1 : 0;
    if (rank >= rows_of_a_slot) rows_[i] = {rows_[i].tenth, kRarerFunctions, 0, rows_[i].count};
  }
  merge_equal_rows();
}

}  // namespace pciemon::run
