#include "devices/impatient_tree.h"

#include <algorithm>
#include <thread>

namespace pciemon::devices {
namespace {

constexpr auto kPatience = std::chrono::milliseconds(100);
// One sick card can hold a lock that the files of every interface need. More threads would only join the queue.
constexpr int kMostHangingReads = 8;

}  // namespace

std::optional<std::string> ImpatientTree::read(const std::string& path) const {
  const auto hangs = [](const auto& entry) {
    return entry.second.wait_for(kPatience * 0) != std::future_status::ready;
  };
  auto answer = unanswered_.find(path);
  if (answer == unanswered_.end()) {
    if (std::ranges::count_if(unanswered_, hangs) >= kMostHangingReads) return std::nullopt;
    std::packaged_task task([tree = tree_, path] { return tree->read(path); });
    answer = unanswered_.emplace(path, task.get_future()).first;
    std::thread(std::move(task)).detach();
    answer->second.wait_for(kPatience);
  }
  return hangs(*answer) ? std::nullopt : unanswered_.extract(answer).mapped().get();
}

}  // namespace pciemon::devices
