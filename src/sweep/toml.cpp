#include "sweep/toml.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#define TOML_HEADER_ONLY 1
#define TOML_ENABLE_FORMATTERS 0
// Some bad input fails the parser's assertions before it reaches the error for it. Without NDEBUG
// they abort, and with it they become assumptions.
#pragma push_macro("NDEBUG")
#undef NDEBUG
#define TOML_ASSERT(condition) static_cast<void>(0)
#include <toml++/toml.h>
#pragma pop_macro("NDEBUG")

namespace weir::sweep {
namespace {

constexpr int max_depth = 8;
/// The parser bounds the nesting of brackets, but that of dotted keys only by its stack.
constexpr std::ptrdiff_t max_dots = 5000;

Node convert(const toml::node& from, std::string_view key, const std::string& file, int depth) {
  Node node{std::string{key}, {file, from.source().begin.line}};
  if (depth > max_depth) node.place.refuse(fmt::format("it nests over {} deep", max_depth));
  if (const toml::table* table = from.as_table()) {
    node.type = Node::Type::table;
    std::vector<std::pair<const toml::key*, const toml::node*>> entries;
    for (const auto& [name, child] : *table) entries.emplace_back(&name, &child);
    std::ranges::sort(entries, [](const auto& one, const auto& other) {
      return one.first->source().begin < other.first->source().begin;
    });
    for (const auto& [name, child] : entries) {
      node.children.push_back(convert(*child, name->str(), file, depth + 1));
    }
  } else if (const toml::array* array = from.as_array()) {
    node.type = Node::Type::list;
    for (const toml::node& item : *array) {
      node.children.push_back(convert(item, key, file, depth + 1));
    }
  } else if (const auto* text = from.as_string()) {
    if (text->get().find('\0') != std::string::npos) node.place.refuse("text cannot hold a NUL");
    node.scalar = text->get();
  } else if (const auto* whole = from.as_integer()) {
    node.scalar = whole->get();
  } else if (const auto* number = from.as_floating_point()) {
    if (!std::isfinite(number->get())) node.place.refuse("a number must be finite");
    node.scalar = number->get();
  } else if (const auto* truth = from.as_boolean()) {
    node.scalar = truth->get();
  } else {
    node.place.refuse("a date or a time of day must be in quotes");
  }
  return node;
}

}  // namespace

std::vector<Node> Node::items() const {
  if (type != Type::list) return {*this};
  if (children.empty()) place.refuse(fmt::format("the list for \"{}\" is empty", key));
  return children;
}

std::string Node::text() const {
  if (type != Type::scalar) {
    place.refuse(fmt::format("\"{}\" needs a single value here, not a {}", key,
                             type == Type::list ? "list" : "table"));
  }
  if (const auto* truth = std::get_if<bool>(&scalar.data())) return *truth ? "true" : "false";
  if (const auto* whole = std::get_if<std::int64_t>(&scalar.data())) return std::to_string(*whole);
  if (const auto* number = std::get_if<double>(&scalar.data())) return fmt::format("{}", *number);
  return scalar.text();
}

Node parse_toml(const Source& source) {
  if (std::ranges::count(source.text, '.') > max_dots) {
    throw InputError(fmt::format("{}: a plan holds at most {} dots", source.name, max_dots));
  }
  try {
    return convert(toml::parse(source.text), "", source.name, 0);
  } catch (const toml::parse_error& error) {
    std::string cause{error.description()};
    const auto mentions = [&](const char* word) { return cause.find(word) != std::string::npos; };
    // A bare word is taken for whatever it begins like: "tcp" for true, "64Ki" for a number.
    const std::array guesses{"value", "boolean", "integer", "floating-point"};
    if (std::ranges::any_of(guesses, mentions) && !mentions("redefine") && !mentions("depth")) {
      cause += R"(; write key = value, with words and units in quotes: size = "64Ki")";
    }
    Place{source.name, std::max(error.source().begin.line, 1U)}.refuse(cause);
  }
}

}  // namespace weir::sweep
