/// The sentences of a verdict that are about what lies between the stages: locks, circuits and
/// queues.
#pragma once

#include <string>

#include "pipeline/analysis/what_if.hpp"

namespace weir::pipeline {

struct LimitFinding {
  LimitedBy limit;
  std::optional<std::size_t> stage;
  std::string text;
  std::string repair;
};

std::string share_in_words(double share);
/// By way of tenths, as gains are stored, so that text and tables agree.
std::string gain_in_words(double share);
/// "a", "b" and "c", each in quotes.
std::string stages_in_words(const Study& study, const std::vector<std::size_t>& stages);

/// For a change of structure: what it repairs, as the pipeline's limit, and the change as a
/// sentence with its gain.
LimitFinding limit_repaired_by(const Study& study, const WhatIf& what_if);
std::string remedy_in_words(const Study& study, const WhatIf& what_if);

/// `busiest` is the stage with the greatest load.
LimitFinding limit_behind(const Study& study, const Obstacle& obstacle, std::size_t busiest);

}  // namespace weir::pipeline
