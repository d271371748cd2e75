#include "kinds/case_programs.hpp"

#include <algorithm>
#include <filesystem>

#include "core/kind.hpp"

namespace weir::kinds {

CasePrograms::CasePrograms(std::span<const Run> runs) {
  for (const Run& run : runs) {
    if (origins_.contains({run.kind, run.name})) continue;
    Origin origin{std::string{shared_details().program_id.of(run)}};
    std::vector<std::string> words = shared_details().command.of(run);
    words.erase(std::ranges::find_if(words, [](const auto& word) { return word.starts_with('-'); }),
                words.end());
    // What Weir's own commands measured is in their parameters.
    if (words.empty() ? origin.build_id.empty() : words.front() == "weir") continue;
    for (std::string& word : words) word = std::filesystem::path{word}.lexically_normal();
    if (!words.empty()) {
      origin.path = words.front();
      origin.arguments.assign(words.begin() + 1, words.end());
    }
    origins_[{run.kind, run.name}] = std::move(origin);
  }
}

bool CasePrograms::Origin::differs_from(const Origin& other) const {
  if (arguments != other.arguments) return true;
  return build_id.empty() || other.build_id.empty() ? path != other.path
                                                    : build_id != other.build_id;
}

bool CasePrograms::merge(const CasePrograms& other) {
  const auto clashes = [&](const auto& entry) {
    const auto known = origins_.find(entry.first);
    return known != origins_.end() && known->second.differs_from(entry.second);
  };
  if (std::ranges::any_of(other.origins_, clashes)) return false;
  // A run with an id speaks for those without, or two builds could both pass for them.
  for (const auto& [key, origin] : other.origins_) {
    if (origins_[key].build_id.empty()) origins_[key] = origin;
  }
  return true;
}

}  // namespace weir::kinds
