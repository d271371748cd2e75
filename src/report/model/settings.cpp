#include "report/model/settings.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <fmt/format.h>

#include "core/node.hpp"
#include "core/text.hpp"
#include "report/json.hpp"
#include "report/kinds.hpp"
#include "report/model/quantity.hpp"
#include "report/planned_runs.hpp"

namespace weir::report {
namespace {

std::string replaced(std::string_view text, char from, char to) {
  std::string changed{text};
  std::ranges::replace(changed, from, to);
  return changed;
}

/// A plan may give a number as text.
std::optional<double> number_of(const Value& value) {
  if (const auto number = Node{value}.number()) return number;
  const auto number = parse_number<double>(Node{value}.string());
  return number && std::isfinite(*number) ? number : std::nullopt;
}

std::string value_text(const Value& value, Unit unit) {
  if (const auto* text = std::get_if<std::string>(&value.data())) return *text;
  if (const auto number = Node{value}.number()) return format(*number, unit);
  return value.is_null() ? "none" : json::write(value);
}

/// `declared` is null for a key that the run's kind does not know, which reads "key value".
Setting setting_of(std::string_view key, const Value& value, const Key* declared) {
  static const Key::Traits undeclared;
  const Key::Traits& traits = declared != nullptr ? declared->traits : undeclared;
  Setting setting{.key = std::string{key}, .number = number_of(value)};
  // 1 and 1.0 are the same.
  setting.identity = Node{value}.number() && !Node{value}.integer()
                         ? fmt::format("{}", value.number())
                         : json::write(value);
  const std::string name = replaced(key, '_', ' ');
  if (const auto on = Node{value}.boolean()) {
    setting.text = *on ? name : "no " + name;
    setting.notable = *on && traits.usual != "*";
    return setting;
  }
  const std::string text = value_text(value, traits.unit.value_or(unit_of(key)));
  if (traits.wording.empty()) {
    setting.text = name + ' ' + (is_way_to_server(key) ? Node{value}.text() : text);
    return setting;
  }
  setting.text = fmt::format(fmt::runtime(traits.wording), text);
  if (text == "1" && traits.wording.ends_with('s')) setting.text.pop_back();
  setting.notable = traits.usual != "*" && traits.usual != text;
  return setting;
}

bool was_given(const Run& run, std::string_view option) {
  // In a plan, false means "not given".
  if (const Node value = Node{planned_values(run)}[option]; value.exists()) {
    return value.boolean().value_or(true);
  }
  return std::ranges::any_of(shared_details().command.node(run).list(), [&](const Value& word) {
    const std::string_view text = Node{word}.string();
    return text.starts_with("--") && text.substr(2, text.find('=') - 2) == option;
  });
}

void add_declared(RunSettings& settings, const Run& run, const Key& key) {
  const Key::Traits& traits = key.traits;
  const Value* value = run.parameters.find(key);
  if (value == nullptr || (traits.repeats != nullptr && run.parameters.find(*traits.repeats)))
    return;
  Setting& setting = settings.emplace_back(setting_of(key, *value, &key));
  const bool is_given = !traits.chosen_unless.empty() && was_given(run, traits.chosen_unless);
  if (!traits.identifies && !is_given) setting.identity.clear();
  if (traits.chosen_unless.empty()) return;
  setting.derived = !is_given;
  setting.notable = is_given && traits.usual != "*";
}

void append(std::string& list, std::string_view item) {
  if (!list.empty()) list += ", ";
  list += item;
}

/// With or without the settings that seldom mean anything to a reader.
Contrast contrast(std::span<const RunSettings> all, bool in_full) {
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> holders;
  for (const RunSettings& settings : all) {
    for (const Setting& setting : settings) ++holders[{setting.key, setting.text}];
  }
  Contrast found;
  for (const RunSettings& settings : all) {
    std::string& label = found.labels.emplace_back();
    for (const Setting& setting : settings) {
      if (holders[{setting.key, setting.text}] < all.size()) {
        if (in_full || setting.notable) append(label, setting.text);
      } else if (setting.notable && found.labels.size() == 1) {
        append(found.shared, setting.text);
      }
    }
  }
  return found;
}

}  // namespace

RunSettings settings_of(const Run& run) {
  static const Shape unknown_kind;
  const KnownKind* kind = find_kind(run.kind);
  const Shape& declared = kind != nullptr ? kind->keys.parameters : unknown_kind;
  RunSettings settings;
  for (const Key* key : declared.all()) add_declared(settings, run, *key);
  for (const auto& [key, value] : run.parameters) {
    if (declared.find(key) == nullptr) settings.push_back(setting_of(key, value, nullptr));
  }
  for (const auto& [option, value] : planned_values(run)) {
    const auto sets_it = [&name = option](const Key* key) {
      return std::ranges::count(key->traits.options, name) > 0;
    };
    const std::string key = replaced(option, '-', '_');
    if (find_setting(settings, key) || std::ranges::any_of(declared.all(), sets_it)) continue;
    settings.emplace_back(setting_of(key, value, declared.find(key))).notable =
        kind == nullptr || !is_way_to_server(key);
  }
  if (const std::string section{planned_section(run)}; !section.empty()) {
    settings.push_back({.key = "cell section", .text = section, .identity = section});
  }
  return settings;
}

const Setting* find_setting(const RunSettings& settings, std::string_view key) {
  const auto found = std::ranges::find(settings, key, &Setting::key);
  return found != settings.end() ? &*found : nullptr;
}

std::string describe(const RunSettings& settings) {
  std::string text;
  for (const Setting& setting : settings) {
    if (setting.notable) append(text, setting.text);
  }
  return text;
}

Contrast contrast(std::span<const RunSettings> all) {
  Contrast brief = contrast(all, false);
  const std::set<std::string_view> distinct(brief.labels.begin(), brief.labels.end());
  return distinct.size() == all.size() && !distinct.contains("") ? brief : contrast(all, true);
}

}  // namespace weir::report
