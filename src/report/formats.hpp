/// The format of a report, from the name of its file.
#pragma once

#include <weir/report.hpp>

namespace weir {

using Render = std::string (*)(std::span<const NamedResult>);

/// In lower case, with its dot.
std::string ending_of(const std::filesystem::path& file);
/// By the file's ending; null if that is not a report's.
Render format_of(const std::filesystem::path& file);

/// What that file is to hold: the report that its ending names, or else the result document.
std::string contents_for(const std::filesystem::path& file, const NamedResult& input);

/// Throws InputError unless the file's ending is a report's or ".json", and it can be written.
void check_report_file(const std::filesystem::path& file);
/// Checks the file, and writes it in the format that its ending names.
void save_report(const std::filesystem::path& file, const NamedResult& input);

}  // namespace weir
