#include "pipeline/shell/placement.hpp"

#include <algorithm>

namespace weir::pipeline::shell {
namespace {

using Children = std::span<ShellChild* const>;
using StageTexts = std::span<const StageText>;

/// The kernel keeps this much of a program's name.
constexpr std::size_t name_length = 15;

bool fits(const StreamEnd& end, bool has_neighbour, bool is_redirected) {
  return end.kind == StreamEnd::Kind::unknown || is_redirected ||
         (end.kind == StreamEnd::Kind::pipe) == has_neighbour;
}

/// How well a chain of joined children suits the stages from `first` on; nothing if it cannot be
/// they. A name only counts in favour, since `zcat` or `nice` becomes another program.
std::optional<int> score(Children chain, StageTexts stages, std::size_t first) {
  const std::size_t last = first + chain.size() - 1;
  const StreamEnd& input = chain.front()->input;
  const StreamEnd& output = chain.back()->output;
  if (!fits(input, first > 0, stages[first].redirects_input) ||
      !fits(output, last + 1 < stages.size(), stages[last].redirects_output)) {
    return std::nullopt;
  }
  int names = 0;
  for (std::size_t at = 0; at < chain.size(); ++at) {
    const std::string& program = chain[at]->program;
    if (!program.empty() && program == stages[first + at].program.substr(0, name_length)) ++names;
  }
  const bool is_piped = chain.size() > 1 || (input.kind == StreamEnd::Kind::pipe && first > 0) ||
                        (output.kind == StreamEnd::Kind::pipe && last + 1 < stages.size());
  // A child with no pipe is more likely a command that runs before the pipeline, or after it.
  const bool is_hidden =
      input.kind == StreamEnd::Kind::unknown && output.kind == StreamEnd::Kind::unknown;
  return is_piped || (is_hidden && names > 0) ? std::optional{names} : std::nullopt;
}

/// The first stage of the chain, which lies within [low, high).
std::optional<std::size_t> only_place(Children chain, StageTexts stages, std::size_t low,
                                      std::size_t high) {
  std::optional<std::size_t> best;
  int best_score = -1;
  for (std::size_t first = low; first + chain.size() <= high; ++first) {
    bool keeps_places = true;
    bool has_place = false;
    for (std::size_t at = 0; at < chain.size(); ++at) {
      has_place |= chain[at]->stage.has_value();
      keeps_places &= chain[at]->stage.value_or(first + at) == first + at;
    }
    if (!keeps_places) continue;
    if (has_place) return first;
    const int points = score(chain, stages, first).value_or(-1);
    if (points == best_score) best.reset();
    if (points > best_score) best = first;
    best_score = std::max(best_score, points);
  }
  return best;
}

bool place_a_chain(Children children, StageTexts stages) {
  const auto is_placed = [](const ShellChild* child) { return child->stage.has_value(); };
  std::size_t low = 0;
  for (std::size_t begin = 0, end = 0; begin < children.size(); begin = end) {
    for (++end; end < children.size() && are_joined(*children[end - 1], *children[end]);) ++end;
    const Children chain = children.subspan(begin, end - begin);
    if (!std::ranges::all_of(chain, is_placed)) {
      std::size_t high = stages.size();
      for (const ShellChild* later : children.subspan(end)) {
        high = std::min(high, later->stage.value_or(high));
      }
      if (const auto first = only_place(chain, stages, low, high)) {
        for (std::size_t at = 0; at < chain.size(); ++at) chain[at]->stage = *first + at;
        return true;
      }
    }
    for (const ShellChild* child : chain) {
      if (child->stage) low = *child->stage + 1;
    }
  }
  return false;
}

}  // namespace

bool are_joined(const ShellChild& writer, const ShellChild& reader) {
  return writer.output.kind == StreamEnd::Kind::pipe && writer.output.file == reader.input.file;
}

void place(Children children, StageTexts stages) {
  while (place_a_chain(children, stages)) continue;
}

}  // namespace weir::pipeline::shell
