/// Changes to an input that mostly keep its syntax, and so get past a parser to what lies behind
/// it.
#pragma once

#include <random>
#include <span>
#include <string>

namespace weir::fuzz {

/// One change: an extreme number, another name, a value of another type, or a part lost or doubled.
/// Names come from `words`, or else from `text` itself.
void mutate(std::string& text, std::mt19937& random, std::span<const std::string> words = {});

}  // namespace weir::fuzz
