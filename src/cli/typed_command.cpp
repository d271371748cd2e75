#include "cli/typed_command.hpp"

#include <weir/value.hpp>

namespace weir::cli {
namespace {

std::vector<std::string> typed_words;
Keyed<std::string> typed_values;

}  // namespace

void keep_typed_command(const std::string& name, std::span<const GivenOption> given) {
  typed_words = {"weir", name};
  for (const GivenOption& one : given) {
    if (one.option->group == output_group) continue;
    if (!one.option->is_positional()) typed_words.push_back(one.source);
    if (one.option->takes_value) typed_words.push_back(typed_values[one.source] = one.value);
  }
}

std::vector<std::string> typed_command() { return typed_words; }

std::optional<std::string> typed_value(const std::string& name) {
  const std::string* value = typed_values.find(name);
  return value != nullptr ? std::optional{*value} : std::nullopt;
}

}  // namespace weir::cli
