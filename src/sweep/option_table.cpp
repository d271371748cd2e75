#include "sweep/option_table.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "sweep/spelling.hpp"

namespace weir::sweep {
namespace {

std::string key_of(const std::string& name) {
  return canonical(name.substr(name.find_first_not_of('-')));
}

}  // namespace

std::vector<std::string> OptionTable::keys() const {
  std::vector<std::string> all;
  for (const DeclaredOption& option : options()) all.push_back(key_of(option.name()));
  return all;
}

std::vector<std::string> OptionTable::set(const PlanValue& setting) {
  const std::string key = canonical(setting.key);
  const std::string text = setting.text();
  const bool* truth = std::get_if<bool>(&setting.scalar.data());
  const auto option =
      std::ranges::find(options(), truth != nullptr && !*truth ? "no-" + key : key,
                        [](const DeclaredOption& one) { return key_of(one.name()); });
  if (option == options().end()) return {};

  try {
    if (!option->takes_value && truth == nullptr) throw InputError("write true or false, unquoted");
    if (option->takes_value && truth != nullptr) throw InputError("it needs a value, not true");
    if (option->is_positional() && text.starts_with('-')) throw InputError("it begins with -");
    for (const std::string& other : option->excludes) {
      if (given_.contains(other))
        throw InputError(fmt::format("it cannot go with \"{}\"", key_of(other)));
    }
    option->set(text);
  } catch (const InputError& error) {
    setting.place.refuse(fmt::format("{}: {}", setting.key, error.what()));
  }
  given_.insert(option->name());
  if (!option->takes_value) return {option->name()};
  if (option->is_positional()) return {text};
  return {option->name(), text};
}

}  // namespace weir::sweep
