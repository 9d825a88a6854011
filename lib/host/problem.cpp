#include "host/problem.h"

namespace pciemon {

std::string summary_of(const Problem& problem) {
  return problem.object.empty() ? problem.cause : problem.object + ": " + problem.cause;
}

std::string to_string(const Problem& problem) {
  return problem.remedy.empty() ? summary_of(problem) : summary_of(problem) + "; " + problem.remedy;
}

std::string to_string(const std::vector<Problem>& problems) {
  std::string text;
  for (const Problem& problem : problems) text += (text.empty() ? "" : ". ") + to_string(problem);
  return text;
}

}  // namespace pciemon
