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

void OptionTable::option(const std::string& names, const std::string& /*placeholder*/,
                         const std::string& /*help*/, Setter set) {
  const std::string name = names.substr(names.rfind(',') + 1);
  options_.push_back({key_of(name), name.starts_with('-') ? name : "", false, std::move(set)});
}

void OptionTable::flag(const std::string& names, const std::string& help,
                       std::function<void()> set) {
  option(names, "", help, [set = std::move(set)](const std::string&) { set(); });
  options_.back().is_flag = true;
}

void OptionTable::exclusive(const std::string& one, const std::string& other) {
  find(key_of(one))->excludes.push_back(key_of(other));
  find(key_of(other))->excludes.push_back(key_of(one));
}

std::vector<std::string> OptionTable::keys() const {
  std::vector<std::string> all(options_.size());
  std::ranges::transform(options_, all.begin(), &Option::key);
  return all;
}

OptionTable::Option* OptionTable::find(const std::string& key) {
  const auto found = std::ranges::find(options_, key, &Option::key);
  return found != options_.end() ? &*found : nullptr;
}

std::vector<std::string> OptionTable::set(const PlanValue& setting) {
  const std::string key = canonical(setting.key);
  const std::string text = setting.text();
  const bool* truth = std::get_if<bool>(&setting.scalar.data());
  Option* option = find(truth != nullptr && !*truth ? "no-" + key : key);
  if (option == nullptr) return {};

  try {
    if (option->is_flag && truth == nullptr) throw InputError("write true or false, unquoted");
    if (!option->is_flag && truth != nullptr) throw InputError("it needs a value, not true");
    if (option->argument.empty() && text.starts_with('-')) throw InputError("it begins with -");
    for (const std::string& other : option->excludes) {
      if (find(other)->is_set) throw InputError(fmt::format("it cannot go with \"{}\"", other));
    }
    option->set(text);
  } catch (const InputError& error) {
    setting.place.refuse(fmt::format("{}: {}", setting.key, error.what()));
  }
  option->is_set = true;
  if (option->is_flag) return {option->argument};
  if (option->argument.empty()) return {text};
  return {option->argument, text};
}

}  // namespace weir::sweep
