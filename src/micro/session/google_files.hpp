/// Google Benchmark's JSON and CSV.
#pragma once

#include <span>
#include <string>

#include "micro/session/row.hpp"

namespace weir::micro {

/// Strict: a number that is not finite is null.
std::string to_google_json(const Fields& context, std::span<const Row> rows);
/// It has a column for every counter of any row.
std::string to_google_csv(std::span<const Row> rows);

/// The names of the cases alone.
std::string list_names(std::span<const Row> rows, Format format);

}  // namespace weir::micro
