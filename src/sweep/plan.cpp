#include "sweep/plan.hpp"

#include <sodium.h>

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/node.hpp"
#include "host/environment/pseudonyms.hpp"
#include "sweep/command_line.hpp"
#include "sweep/spelling.hpp"

namespace weir::sweep {
namespace {

constexpr std::size_t max_exclusions = 100;

bool holds_address(const std::string& text) {
  return host::Pseudonyms{}.without_addresses(text) != text;
}

bool is_host(const PlanValue& node) {
  const std::string key = canonical(node.key);
  const auto* text = std::get_if<std::string>(&node.scalar.data());
  return text != nullptr && (key == "host" || key == "bind" || holds_address(*text));
}

bool holds_host_or_user(const PlanValue& node) {
  const bool is_user = node.key == "user" || node.key == "username";
  return is_host(node) || is_user || std::ranges::any_of(node.children, holds_host_or_user);
}

/// And without addresses. `key` is what the text goes by.
std::string without_users(host::Pseudonyms& names, const std::string& key,
                          const std::string& text) {
  Run run{.name = text, .parameters = {{key, text}}};
  host::anonymise(names, run);
  return run.name;
}

void for_each_setting(const SweepPlan& plan, const std::function<void(const PlanValue&)>& visit) {
  for (const PlanSection& section : plan.sections) {
    for (const Dimension& axis : section.axes) {
      for (const PlanValues& choice : axis) std::ranges::for_each(choice, visit);
    }
  }
}

void assign_aliases(SweepPlan& plan) {
  host::Pseudonyms users;
  std::size_t hosts = 0;
  for_each_setting(plan, [&](const PlanValue& setting) {
    const std::string text{Node{setting.scalar}.string()};
    if (text.empty() || plan.aliases.find(text) != nullptr) return;
    // Masked first: half of "p@ssword" looks like a user.
    const std::string masked = plan.masks.masked(setting.key, text).text();
    const std::string alias = is_host(setting) ? fmt::format("HOST{}", ++hosts)
                                               : without_users(users, setting.key, masked);
    if (alias != masked) plan.aliases[text] = alias;
  });
}

bool has_credentials(const PlanValue& node, const host::CredentialMasks& masks) {
  std::vector<std::string> words;
  for (const PlanValue& child : node.children) {
    if (has_credentials(child, masks)) return true;
    words.emplace_back(Node{child.scalar}.string());
  }
  const Value masked = masks.masked(node.key, node.scalar);
  return Node{masked}.string() != Node{node.scalar}.string() ||
         (node.type == PlanValue::Type::list && masks.masked(words) != words);
}

bool matches(const PlanValues& wanted, const PlanValues& settings) {
  return std::ranges::all_of(wanted, [&](const PlanValue& value) {
    const PlanValue* setting = find_setting(settings, value.key);
    return setting != nullptr && setting->text() == value.text();
  });
}

/// The cell at `number` in the matrix, whose last axis changes fastest.
PlanCell make_cell(const SweepPlan& plan, std::size_t section, std::size_t number,
                   std::size_t count) {
  PlanCell cell{.section = section, .name = plan.sections[section].name};
  for (const Dimension& axis : plan.sections[section].axes) {
    count /= axis.size();
    const PlanValues& choice = axis[number / count % axis.size()];
    for (const PlanValue& setting : choice) {
      if (&axis == &plan.sections[section].axes.back()) {
        std::erase_if(cell.settings, [&](const PlanValue& old) {
          return canonical(old.key) == canonical(setting.key);
        });
      }
      cell.settings.push_back(setting);
    }
    if (axis.size() == 1) continue;
    for (const PlanValue& setting : plan.shown(choice)) {
      cell.name += fmt::format("/{}:{}", setting.key, setting.text());
    }
  }
  return cell;
}

/// A case overrides a single value, but would make a list's cells alike.
void check_overlap(const PlanSection& section) {
  for (const Dimension& axis : section.axes) {
    if (&axis == &section.axes.back() || axis.size() == 1) continue;
    for (const PlanValues& choice : section.axes.back()) {
      if (const PlanValue* again = find_setting(choice, axis.front().front().key)) {
        again->place.refuse(fmt::format("\"{}\" has a list of values already", again->key));
      }
    }
  }
}

void expand(SweepPlan& plan, std::size_t index, std::set<std::string>& names) {
  const PlanSection& section = plan.sections[index];
  check_overlap(section);
  if (section.excluded.size() > max_exclusions) {
    section.place.refuse(fmt::format("a section has at most {} exclusions", max_exclusions));
  }
  std::size_t count = 1;
  for (const Dimension& axis : section.axes) count *= axis.size();
  std::set<const PlanValues*> used_rules;
  const std::size_t before = plan.cells.size();
  for (std::size_t number = 0; number < count; ++number) {
    PlanCell cell = make_cell(plan, index, number, count);
    bool excluded = false;
    for (const PlanValues& rule : section.excluded) {
      if (!matches(rule, cell.settings)) continue;
      excluded = true;
      used_rules.insert(&rule);
    }
    if (excluded) continue;
    if (!names.insert(cell.name).second) {
      section.place.refuse(fmt::format("the cell {} comes twice; use repeats", cell.name));
    }
    plan.cells.push_back(std::move(cell));
  }
  if (plan.cells.size() == before) section.place.refuse("every cell of it is excluded");
  for (const PlanValues& rule : section.excluded) {
    if (used_rules.contains(&rule)) continue;
    rule.front().place.refuse("this exclusion matches no cell; spell values as their lists do");
  }
}

std::set<std::string> varying_keys(const PlanSection& section) {
  std::set<std::string> keys;
  for (const Dimension& axis : section.axes) {
    for (const PlanValues& choice : axis) {
      for (const PlanValue& setting : choice) {
        if (axis.size() > 1) keys.insert(canonical(setting.key));
      }
    }
  }
  return keys;
}

/// What a cell must share with the cell that its rates are relative to.
std::string pairing_key(const std::set<std::string>& keys, const PlanValues& settings) {
  std::string values;
  for (const std::string& key : keys) {
    const PlanValue* setting = find_setting(settings, key);
    values += fmt::format("/{}:{}", key, setting != nullptr ? setting->text() : "");
  }
  return values;
}

const PlanSection& referred_section(const SweepPlan& plan, const Reference& reference) {
  std::vector<std::string> names;
  for (const PlanSection& section : plan.sections) {
    names.push_back(section.name);
    if (canonical(section.name) != canonical(reference.section)) continue;
    if (section.reference) reference.place.refuse("the section that it names is relative itself");
    if (section.command == nullptr) reference.place.refuse("it cannot name a program's section");
    require_metric(*section.command, reference.metric, reference.place);
    return section;
  }
  reference.place.refuse(fmt::format("there is no section [{}] to run{}", reference.section,
                                     suggest(reference.section, names)));
}

void pair_with_reference(SweepPlan& plan, const PlanSection& section, const Reference& reference) {
  const PlanSection& referred = referred_section(plan, reference);
  const std::set<std::string> keys = varying_keys(referred);
  std::map<std::string, std::size_t> candidates;
  for (std::size_t index = 0; index < plan.cells.size(); ++index) {
    const PlanCell& cell = plan.cells[index];
    if (&plan.section_of(cell) == &referred) candidates[pairing_key(keys, cell.settings)] = index;
  }
  for (PlanCell& cell : plan.cells) {
    const auto is_relative = [&](const PlanValue& setting) { return is_share(section, setting); };
    if (&plan.section_of(cell) != &section || std::ranges::none_of(cell.settings, is_relative)) {
      continue;
    }
    const std::string key = pairing_key(keys, cell.settings);
    const auto found = candidates.find(key);
    if (found == candidates.end()) {
      reference.place.refuse(
          fmt::format("{} needs a cell {}{} to take its rate from", cell.name, referred.name, key));
    }
    cell.reference_cell = found->second;
  }
}

void expand_and_check(SweepPlan& plan) {
  plan.cells.clear();
  std::set<std::string> names;
  for (std::size_t index = 0; index < plan.sections.size(); ++index) expand(plan, index, names);
  for (const PlanSection& section : plan.sections) {
    if (section.reference) pair_with_reference(plan, section, *section.reference);
  }
  for (PlanCell& cell : plan.cells) cell.expected = check_cell(plan.section_of(cell), cell);
}

}  // namespace

PlanValues SweepPlan::shown(PlanValues settings) const {
  for (PlanValue& setting : settings) {
    const std::string_view text = Node{setting.scalar}.string();
    const std::string* alias = text.empty() ? nullptr : aliases.find(text);
    setting.scalar = alias != nullptr ? *alias : masks.masked(setting.key, setting.scalar);
  }
  return settings;
}

std::vector<std::string> SweepPlan::shown_command(const PlanCell& cell, const PlanValues& settings,
                                                  std::uint64_t repeat) const {
  return masks.masked(command_line(section_of(cell), shown(settings), repeat));
}

SweepPlan read_plan(const PlanFiles& sources, bool anonymous) {
  SweepPlan plan{read_sections(sources)};
  for_each_setting(plan, [&](const PlanValue& one) { plan.masks.learn(one.key, one.scalar); });
  expand_and_check(plan);
  // A value may prove to be a credential only by its place in a command.
  for (const PlanCell& cell : plan.cells) {
    const PlanSection& section = plan.section_of(cell);
    if (section.command == nullptr) plan.masks.learn(command_line(section, cell.settings, 0));
  }
  if (anonymous) assign_aliases(plan);
  // The cells' names show their values.
  if (plan.masks.has_met_any() || !plan.aliases.empty()) expand_and_check(plan);
  return plan;
}

bool names_user(const std::string& text) {
  host::Pseudonyms users;
  return without_users(users, "", text) != text;
}

bool names_anyone(const PlanFile& source) {
  return names_user(source.text) || holds_host_or_user(parse_toml(source));
}

bool holds_credentials(const PlanFile& source, const SweepPlan& plan) {
  // Comments count too.
  return plan.masks.masked(source.text) != source.text ||
         has_credentials(parse_toml(source), plan.masks);
}

std::string fingerprint(const SweepPlan& plan) {
  std::string meaning;
  const auto add = [&](const auto& part) { meaning += fmt::format("{}", part) + '\0'; };
  for (const PlanSection& section : plan.sections) {
    add(section.name);
    add(section.repeats);
    add(section.retries);
    add(section.timeout.value_or(Seconds{}).count());
    if (section.reference) add(section.reference->section + '.' + section.reference->metric);
    for (const MetricLimit& limit : section.limits) {
      add(fmt::format("{} {} {}", limit.metric, limit.is_least, limit.bound));
    }
  }
  for (const PlanCell& cell : plan.cells) {
    add(cell.name);
    PlanValues settings = cell.settings;
    for (PlanValue& one : settings) one.scalar = plan.masks.masked(one.key, one.scalar);
    std::ranges::for_each(plan.masks.masked(command_line(plan.section_of(cell), settings, 0)), add);
  }
  std::array<unsigned char, crypto_hash_sha256_BYTES> digest{};
  crypto_hash_sha256(digest.data(), reinterpret_cast<const unsigned char*>(meaning.data()),
                     meaning.size());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace weir::sweep
