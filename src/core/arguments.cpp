#include "core/arguments.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/lower_case.hpp"
#include "core/require.hpp"
#include "core/text.hpp"

namespace weir {

std::size_t place_among(std::span<const std::string_view> words, const std::string& typed) {
  const auto found = std::ranges::find(words, lower_case(typed));
  if (found != words.end()) return static_cast<std::size_t>(found - words.begin());
  throw InputError(fmt::format("\"{}\" is not one of {}", typed, fmt::join(words, ", ")));
}

std::string not_empty(const std::string& typed) {
  require(!typed.empty(), "it is empty");
  return typed;
}

void Arguments::option(const std::string& names, const std::string& placeholder,
                       const std::string& help, Setter set) {
  const std::vector<std::string_view> each = split(names, ",");
  const bool repeats = placeholder.ends_with("...");
  options_.push_back({.names = {each.begin(), each.end()},
                      .placeholder = placeholder.substr(0, placeholder.size() - (repeats ? 3 : 0)),
                      .help = help,
                      .group = group_,
                      .takes_value = true,
                      .repeats = repeats,
                      .set = std::move(set)});
}

void Arguments::flag(const std::string& names, const std::string& help, std::function<void()> set) {
  option(names, "", help, [set = std::move(set)](const std::string& /*typed*/) { set(); });
  options_.back().takes_value = false;
}

void Arguments::flag(const std::string& names, const std::string& help, bool& target) {
  flag(names, help, [&target] { target = true; });
}

void Arguments::exclusive(const std::string& one, const std::string& other) {
  for (DeclaredOption& option : options_) {
    if (option.name() == one) option.excludes.push_back(other);
    if (option.name() == other) option.excludes.push_back(one);
  }
}

void Arguments::text(const std::string& names, const std::string& placeholder,
                     const std::string& help, std::string& target) {
  parsed(names, placeholder, help, target, not_empty);
}

const DeclaredOption* Arguments::find(std::string_view name) const {
  const auto found = std::ranges::find_if(options_, [name](const DeclaredOption& option) {
    return !option.is_positional() && std::ranges::count(option.names, name) > 0;
  });
  return found != options_.end() ? &*found : nullptr;
}

std::string Arguments::placeholder_for(std::span<const std::string_view> words) {
  return fmt::to_string(fmt::join(words, "|"));
}

}  // namespace weir
