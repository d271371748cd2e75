/// Fits a family's times to a curve of their sizes. Pure functions.
#pragma once

#include <span>

#include <weir/run.hpp>

#include "gbench/family.hpp"
#include "micro/session/google_row.hpp"

namespace weir::gbench {

/// "NlgN"
std::string_view name_of(benchmark::BigO curve);
benchmark::BigO curve_named(std::string_view name);

/// The BigO and RMS rows of the family of `first`, which has these `rows`. None unless it
/// asked for them and two runs have a size.
std::vector<micro::GoogleRow> complexity_rows(const Instance& first,
                                              std::span<const micro::GoogleRow> rows);

}  // namespace weir::gbench
