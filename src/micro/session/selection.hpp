/// Which cases are measured, how often, for how long and in what order. Pure functions.
#pragma once

#include <span>
#include <vector>

#include "micro/session/case.hpp"

namespace weir::micro {

inline constexpr std::uint64_t most_runs = 1'000'000;

/// Throws InputError, which names the case.
void check_cases(std::span<const Case> cases, Front front);

/// The indices of those that pass the filter. Throws InputError for a bad one.
std::vector<std::size_t> choose(std::span<const Case> cases, std::string_view filter);

Goal goal_of(const Case& wanted, const Options& options);
std::uint64_t repetitions_of(const Case& wanted, const Options& options);

/// Each chosen index, once for each repetition. Throws InputError for more than most_runs.
std::vector<std::size_t> schedule(std::span<const Case> cases, std::span<const std::size_t> chosen,
                                  const Options& options, std::uint64_t seed);

}  // namespace weir::micro
