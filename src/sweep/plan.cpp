#include "sweep/plan.hpp"

#include <sodium.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include <fmt/format.h>

#include "host/environment/pseudonyms.hpp"
#include "sweep/command_line.hpp"
#include "sweep/sections.hpp"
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

bool holds_host(const PlanValue& node) {
  return is_host(node) || std::ranges::any_of(node.children, holds_host);
}

void assign_aliases(SweepPlan& plan) {
  for (const PlanSection& section : plan.sections) {
    for (const Dimension& axis : section.axes) {
      for (const PlanValues& choice : axis) {
        for (const PlanValue& setting : choice) {
          if (!is_host(setting) || plan.aliases.find(setting.text()) != nullptr) continue;
          const std::string alias = fmt::format("HOST{}", plan.aliases.size() + 1);
          plan.aliases[setting.text()] = alias;
        }
      }
    }
  }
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

}  // namespace

PlanValues SweepPlan::shown(PlanValues settings) const {
  if (aliases.empty()) return settings;
  for (PlanValue& setting : settings) {
    const std::string* alias = is_host(setting) ? aliases.find(setting.text()) : nullptr;
    if (alias != nullptr) setting.scalar = *alias;
  }
  return settings;
}

SweepPlan read_plan(const PlanFiles& sources, bool anonymous) {
  SweepPlan plan{read_sections(sources)};
  if (anonymous) assign_aliases(plan);
  std::set<std::string> names;
  for (std::size_t index = 0; index < plan.sections.size(); ++index) expand(plan, index, names);
  for (const PlanSection& section : plan.sections) {
    if (section.reference) pair_with_reference(plan, section, *section.reference);
  }
  for (PlanCell& cell : plan.cells) cell.expected = check_cell(plan.section_of(cell), cell);
  return plan;
}

bool names_hosts(const PlanFile& source) {
  return holds_address(source.text) || holds_host(parse_toml(source));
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
    for (const auto& argument : command_line(plan.section_of(cell), cell.settings, 0))
      add(argument);
  }
  std::array<unsigned char, crypto_hash_sha256_BYTES> digest{};
  crypto_hash_sha256(digest.data(), reinterpret_cast<const unsigned char*>(meaning.data()),
                     meaning.size());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace weir::sweep
