#include "cli/typed_command.hpp"

#include <weir/value.hpp>

namespace weir::cli {
namespace {

std::string command_name;
/// A flag has no value.
Keyed<std::optional<std::string>> arguments;

std::string long_name(const std::string& names) { return names.substr(names.rfind(',') + 1); }

}  // namespace

Arguments::Setter keeping(const std::string& group, const std::string& names,
                          Arguments::Setter set) {
  if (group == output_group) return set;
  return [name = long_name(names), set = std::move(set)](const std::string& typed) {
    set(typed);
    arguments[name] = typed;
  };
}

std::function<void()> keeping(const std::string& group, const std::string& names,
                              std::function<void()> set) {
  if (group == output_group) return set;
  return [name = long_name(names), set = std::move(set)] {
    set();
    arguments[name] = std::nullopt;
  };
}

void keep_command_name(std::string name) { command_name = std::move(name); }

std::vector<std::string> typed_command() {
  std::vector<std::string> words{"weir", command_name};
  for (const auto& [name, value] : arguments) {
    if (name.starts_with('-')) words.push_back(name);
    if (value) words.push_back(*value);
  }
  return words;
}

std::optional<std::string> typed_value(const std::string& name) {
  const std::optional<std::string>* value = arguments.find(name);
  return value != nullptr ? *value : std::nullopt;
}

}  // namespace weir::cli
