/// The text of a plan, and places in it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace weir::sweep {

inline constexpr std::size_t max_source_bytes = std::size_t{256} << 10;

struct PlanFile {
  /// What errors call it.
  std::string name;
  std::string text;
};

struct PlanFiles {
  PlanFile plan;
  std::optional<PlanFile> site;
};

/// These throw InputError.
PlanFile read_source(const std::string& path);
/// The file of that name or, if there is none, the built-in plan.
PlanFile find_plan(const std::string& name);

struct PlanLine {
  std::string file;
  std::uint32_t line = 1;

  /// Throws InputError: "file:line: cause".
  [[noreturn]] void refuse(std::string_view cause) const;
};

}  // namespace weir::sweep
