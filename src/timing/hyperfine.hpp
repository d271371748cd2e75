/// hyperfine's files, as its versions 1.15 to 1.20 write them: timed commands to each of its
/// exports, and from its JSON.
#pragma once

#include <array>
#include <optional>
#include <span>

#include <weir/run.hpp>

#include "core/node.hpp"

namespace weir::timing {

enum class ExportFormat { json, markdown, csv, asciidoc, orgmode };
inline constexpr std::array<std::string_view, 5> export_format_names{"json", "markdown", "csv",
                                                                     "asciidoc", "orgmode"};

enum class ExportUnit { microsecond, millisecond, second };

/// These bear on the tables only.
struct ExportStyle {
  /// By default it suits the first command.
  std::optional<ExportUnit> unit;
  bool fastest_first = false;
};

/// Of the valid runs, since these formats cannot mark any other.
std::string to_hyperfine(std::span<const Run> runs, ExportFormat format, const ExportStyle& style);

bool is_hyperfine_json(Node document);
/// Runs of kind "command", with no ranks. Throws InputError.
Result load_hyperfine(Node document);

}  // namespace weir::timing
