/// The text of a plan, and places in it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace weir::sweep {

inline constexpr std::size_t max_source_bytes = std::size_t{256} << 10;

struct Source {
  /// What errors call it.
  std::string name;
  std::string text;
};

struct Sources {
  Source plan;
  std::optional<Source> site;
};

/// These throw InputError.
Source read_source(const std::string& path);
/// The file of that name or, if there is none, the built-in plan.
Source find_plan(const std::string& name);

struct Place {
  std::string file;
  std::uint32_t line = 1;

  /// Throws InputError: "file:line: cause".
  [[noreturn]] void refuse(std::string_view cause) const;
};

}  // namespace weir::sweep
