// Works out what regcomp() would spend on an extended regular expression, without calling it.
//
// regcomp() has no limits and cannot be interrupted. It recurses for each bracket, writes out each
// repeat, and follows every way that leads from one character to the next.

#include "micro/filter/filter.hpp"

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include <weir/units.hpp>

#include "core/require.hpp"
#include "core/text.hpp"

namespace weir::micro {
namespace {

/// Linux passes no longer argument to a program.
constexpr std::size_t most_characters = 128 << 10;
constexpr int most_depth = 50;
/// Up to here regcomp() takes some tens of megabytes, and about a second at most.
constexpr double most_paths = 2e6;

/// The automaton of a part of an expression. A path is a way through it that takes no character.
struct PatternCost {
  /// With each repeat written out.
  double characters = 0;
  /// The paths from its start to its end, from its start to anywhere, from anywhere to its end,
  /// and in all.
  double through = 1;
  double from_start = 0;
  double to_end = 0;
  double paths = 0;
};

constexpr PatternCost character_cost{1, 0, 1, 1, 1};
constexpr PatternCost empty_group_cost{1, 1, 2, 2, 3};
/// regcomp() copies all that an anchor leads to, and searches its copies for each. So an anchor
/// doubles the paths through it, and counts for 40 of those out of it. "\b" is two anchors.
constexpr PatternCost anchor_cost{1, 2, 1, 40, 1};
constexpr PatternCost word_edge_cost{1, 4, 3, 160, 5};

PatternCost within_limits(const PatternCost& cost) {
  if (cost.characters > most_characters) {
    throw InputError("is too costly: with its repeats written out it has over " +
                     format_count(most_characters) + " characters");
  }
  if (std::max({cost.paths, cost.through, cost.to_end}) > most_paths) {
    throw InputError("is too costly: too many of its parts are optional, or repeat each other");
  }
  return cost;
}

PatternCost in_turn(const PatternCost& a, const PatternCost& b) {
  return within_limits({a.characters + b.characters, a.through * b.through,
                        a.from_start + a.through * b.from_start, b.to_end + a.to_end * b.through,
                        a.paths + b.paths + a.to_end * b.from_start});
}

PatternCost either(const PatternCost& a, const PatternCost& b) {
  const double through = a.through + b.through;
  const double from_start = 1 + a.from_start + b.from_start;
  return within_limits({a.characters + b.characters, through, from_start,
                        a.to_end + b.to_end + through, a.paths + b.paths + from_start});
}

/// With no `most`, any number of times.
PatternCost repeated(PatternCost part, std::uint64_t least, std::optional<std::uint64_t> most) {
  part.characters = std::max(part.characters, 1.0);
  PatternCost optional;
  // The end of a loop leads back to its start, and on. Even "{0}" is built once, and then dropped.
  if (!most) optional = in_turn(either(part, {}), either(part, {}));
  if (!most) optional.characters = part.characters;
  if (most == 0U) optional = either(part, {});
  for (std::uint64_t count = least; count < most; ++count) {
    optional = either(in_turn(optional, part), {});
  }
  PatternCost needed;
  for (std::uint64_t count = 0; count < least; ++count) needed = in_turn(needed, part);
  return in_turn(needed, optional);
}

struct PatternPart {
  std::string text;
  PatternCost cost;
};

PatternPart in_halves(std::span<const PatternPart> branches) {
  if (branches.size() == 1) return branches.front();
  const PatternPart a = in_halves(branches.first(branches.size() / 2));
  const PatternPart b = in_halves(branches.subspan(branches.size() / 2));
  return {'(' + a.text + '|' + b.text + ')', either(a.cost, b.cost)};
}

class PatternReader {
 public:
  explicit PatternReader(std::string_view pattern) : rest_(pattern) {}

  /// Up to the bracket that closes this depth.
  PatternPart alternatives(int depth) {
    if (depth > most_depth) {
      throw InputError("has brackets over " + std::to_string(most_depth) + " deep");
    }
    std::vector<PatternPart> branches;
    do {
      branches.push_back(branch(depth));
    } while (take_if("|"));
    return in_halves(branches);
  }

 private:
  PatternPart branch(int depth) {
    // A match may begin and end anywhere, so ".*" says nothing at either end of the whole. Left in,
    // it would put its alternative in every state of the automaton.
    if (depth == 0) take_anything(rest_.starts_with("^.*") ? "^.*" : ".*");
    PatternPart all;
    while (!ends_branch(rest_, depth)) {
      if (depth == 0 && (take_last(".*") || take_last(".*$"))) break;
      const PatternPart next = with_repeats(atom(depth));
      all.text += next.text;
      all.cost = in_turn(all.cost, next.cost);
    }
    return all;
  }

  static bool ends_branch(std::string_view rest, int depth) {
    return rest.empty() || rest.front() == '|' || (depth > 0 && rest.front() == ')');
  }
  static bool begins_repeat(std::string_view rest) {
    return rest.substr(0, 1).find_first_of("*+?{") == 0;
  }
  void take_anything(std::string_view sign) {
    if (rest_.starts_with(sign) && !begins_repeat(rest_.substr(sign.size()))) take(sign.size());
  }
  bool take_last(std::string_view sign) {
    return rest_.starts_with(sign) && ends_branch(rest_.substr(sign.size()), 0) && take_if(sign);
  }

  PatternPart atom(int depth) {
    if (take_if("(")) {
      const PatternPart inner = alternatives(depth + 1);
      require(take_if(")"), "is no regular expression: a ( is not closed");
      return {'(' + inner.text + ')', inner.text.empty() ? empty_group_cost : inner.cost};
    }
    // With nothing to close it is a character, and must not close a bracket of in_halves().
    if (take_if(")")) return {"\\)", character_cost};
    if (rest_.front() == '[') return {take(set_length()), character_cost};
    require(rest_ != "\\", "is no regular expression: it ends in a \\");
    std::string text = take(rest_.front() == '\\' ? 2 : 1);
    require(text < "\\1" || text > "\\9",
            "has a back-reference, which an extended regular expression may not");
    const PatternCost cost = has_word("\\b \\B", text)               ? word_edge_cost
                             : has_word("^ $ \\< \\> \\` \\'", text) ? anchor_cost
                                                                     : character_cost;
    return {std::move(text), cost};
  }

  PatternPart with_repeats(PatternPart part) {
    while (begins_repeat(rest_)) {
      const std::string sign = take(rest_.front() == '{' ? rest_.find('}') + 1 : 1);
      const auto [least, most] = counts_in(sign == "*"   ? "{0,}"
                                           : sign == "+" ? "{1,}"
                                           : sign == "?" ? "{0,1}"
                                                         : std::string_view{sign});
      part.text += sign;
      part.cost = repeated(part.cost, least, most);
    }
    return part;
  }

  /// Of "{2}", "{2,}", "{,5}" or "{2,5}".
  static std::pair<std::uint64_t, std::optional<std::uint64_t>> counts_in(std::string_view braces) {
    const char* const fault = "is no regular expression: a { needs counts, as in {2} or {2,5}";
    require(braces.size() > 2, fault);
    const auto count = [&](std::string_view digits) {
      const auto number = parse_number<std::uint64_t>(digits);
      require(number || digits.empty(), fault);
      return number;
    };
    const std::string_view inside = braces.substr(1, braces.size() - 2);
    return {count(inside.substr(0, inside.find(','))).value_or(0),
            count(inside.substr(inside.find(',') + 1))};
  }

  /// Of "[^]a[:digit:]]", in which a first "]" is a member.
  [[nodiscard]] std::size_t set_length() const {
    const std::size_t first = rest_.starts_with("[^") ? 2 : 1;
    for (std::size_t at = first; at < rest_.size(); ++at) {
      if (rest_[at] == ']' && at > first) return at + 1;
      if (!has_word("[: [. [=", rest_.substr(at, 2))) continue;
      at = std::min(rest_.find(std::string{rest_[at + 1], ']'}, at + 2), rest_.size()) + 1;
    }
    throw InputError("is no regular expression: a [ is not closed");
  }

  std::string take(std::size_t length) {
    return std::string{std::exchange(rest_, rest_.substr(length)).substr(0, length)};
  }
  bool take_if(std::string_view sign) {
    return rest_.starts_with(sign) && !take(sign.size()).empty();
  }

  std::string_view rest_;
};

}  // namespace

std::string bounded_pattern(std::string_view pattern) {
  require(pattern.size() <= most_characters,
          "is too long: it has over " + format_count(most_characters) + " characters");
  return PatternReader{pattern.substr(0, pattern.find('\0'))}.alternatives(0).text;
}

}  // namespace weir::micro
