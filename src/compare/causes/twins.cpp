#include "compare/causes/twins.hpp"

#include <algorithm>
#include <filesystem>

#include <fmt/format.h>

namespace weir::compare::causes {

TwinFinder::KnownFile::KnownFile(const std::string& path) : map(path) {
  for (const layout::MappedFunction& function : map.functions) {
    starts_by_code.emplace(function.code, function.start);
  }
}

const TwinFinder::KnownFile* TwinFinder::file_at(const std::string& path) try {
  const auto [entry, is_new] = known_.try_emplace(path);
  if (is_new) entry->second.emplace(path);
  return entry->second ? &*entry->second : nullptr;
} catch (const layout::CannotTell&) {
  return nullptr;
}

std::optional<std::vector<FunctionPlace>> TwinFinder::twins_of(std::size_t side,
                                                               const FunctionPlace& place) {
  if (files_.at(1 - side).contains(place.file)) return {{place}};
  const KnownFile* own = file_at(place.file);
  const layout::MappedFunction* function =
      own != nullptr ? own->map.function_at(place.start) : nullptr;
  if (function == nullptr) return std::nullopt;
  std::optional<std::vector<FunctionPlace>> twins;
  for (const std::string& path : files_.at(1 - side)) {
    const KnownFile* other = files_.at(side).contains(path) ? nullptr : file_at(path);
    if (other == nullptr) continue;
    if (!twins) twins.emplace();
    const auto [first, last] = other->starts_by_code.equal_range(function->code);
    for (auto twin = first; twin != last; ++twin) twins->push_back({path, twin->second});
  }
  return twins;
}

std::optional<bool> TwinFinder::has_changed(std::size_t side, const FunctionPlace& place) {
  const auto twins = twins_of(side, place);
  return twins ? std::optional{twins->empty()} : std::nullopt;
}

std::optional<FunctionPlace> TwinFinder::twin_of(std::size_t side, const FunctionPlace& place) {
  const auto twins = twins_of(side, place);
  return twins && twins->size() == 1 ? std::optional{twins->front()} : std::nullopt;
}

std::string TwinFinder::shared_name(std::size_t side, const watch::CallTree::Function& function) {
  const std::string file = std::filesystem::path{function.file}.filename();
  if (file.empty() || !function.name.starts_with(file + "+0x")) return function.name;
  FunctionPlace place{function.file, function.start};
  // Of several copies, both sides go by the new side's first.
  for (const std::size_t from : {1U, 0U}) {
    if (from > side) continue;
    const auto twins = twins_of(from, place);
    // The other side may have no program or library of its own that could hold a twin.
    if (!twins) return file_at(place.file) != nullptr ? function.name : "code without symbols";
    if (twins->empty()) return "changed code without symbols";
    place = std::ranges::min(*twins);
  }
  return fmt::format("{}+{:#x}", std::filesystem::path{place.file}.filename().string(),
                     place.start);
}

}  // namespace weir::compare::causes
