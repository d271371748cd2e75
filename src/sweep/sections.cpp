// Turns the tables of a plan and of its site file into sections.

#include <algorithm>
#include <set>
#include <tuple>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <weir/units.hpp>

#include "sweep/command_line.hpp"
#include "sweep/spelling.hpp"

namespace weir::sweep {
namespace {

using KeyNames = std::vector<std::string>;

constexpr std::size_t max_keys = 1000;

/// The keys that steer the sweep itself. The first may stand at the top of a file too.
const KeyNames general_keys{"repeats", "retries", "timeout", "expect"};
const KeyNames section_keys{"command", "program",  "cases",   "exclude",
                            "skip",    "at-least", "at-most", "relative-to"};

bool has(const KeyNames& keys, const std::string& key) {
  return std::ranges::find(keys, canonical(key)) != keys.end();
}

KeyNames operator+(KeyNames keys, const KeyNames& more) {
  keys.insert(keys.end(), more.begin(), more.end());
  return keys;
}

[[noreturn]] void refuse_key(const PlanValue& node, const KeyNames& known,
                             std::string_view otherwise) {
  node.place.refuse(
      fmt::format("unknown key \"{}\"{}", node.key, suggest(node.key, known, otherwise)));
}

const PlanValues& entries_of(const PlanValue& table) {
  if (table.type != PlanValue::Type::table) {
    table.place.refuse(fmt::format("\"{}\" takes tables, as in {{ size = 64 }}", table.key));
  }
  if (table.children.size() > max_keys) {
    table.place.refuse(fmt::format("a table holds at most {} keys", max_keys));
  }
  std::set<std::string> seen;
  for (const PlanValue& entry : table.children) {
    const std::string key = canonical(entry.key);
    if (!seen.insert(key).second) entry.place.refuse(fmt::format("\"{}\" is set twice", key));
    if (key == "token") {
      entry.place.refuse("a plan is stored with its results, so it holds no token; use token-file");
    }
  }
  return table.children;
}

/// Puts `entry` in place of the one with its key, or else at the end.
void override_with(PlanValues& settings, const PlanValue& entry) {
  for (PlanValue& old : settings) {
    if (canonical(old.key) != canonical(entry.key)) continue;
    if (old.type != PlanValue::Type::table || entry.type != PlanValue::Type::table) {
      old = entry;
    } else {
      for (const PlanValue& child : entries_of(entry)) override_with(old.children, child);
    }
    return;
  }
  settings.push_back(entry);
}

std::uint64_t read_count(const PlanValue& node, std::uint64_t least, std::uint64_t most) {
  const std::uint64_t count = node.parsed(parse_count);
  if (count < least || count > most) {
    node.place.refuse(fmt::format("{} must be from {} to {}", node.key, least, format_count(most)));
  }
  return count;
}

Seconds read_time(const PlanValue& node) {
  const Seconds time = node.parsed(parse_seconds);
  if (time <= Seconds{} || time > std::chrono::years{1}) {
    node.place.refuse(node.key + " must be above zero, and within a year");
  }
  return time;
}

void read_general(PlanSection& section, const PlanValue& node) {
  const std::string key = canonical(node.key);
  if (key == "repeats") section.repeats = read_count(node, 1, max_runs);
  if (key == "retries") section.retries = read_count(node, 0, 10);
  if (key == "timeout")
    std::tie(section.timeout, section.timeout_place) = std::pair{read_time(node), node.place};
  if (key == "expect") section.expected = read_time(node);
}

const MeasuringCommand& find_command(const PlanValue& node) {
  KeyNames names;
  for (const MeasuringCommand& command : measuring_commands()) {
    if (command.name == canonical(node.text())) return command;
    names.push_back(command.name);
  }
  const std::string choices = fmt::format("; there are {}", fmt::join(names, ", "));
  node.place.refuse(
      fmt::format("unknown command \"{}\"{}", node.text(), suggest(node.text(), names, choices)));
}

/// Finds what the section runs, and returns the keys that this takes.
KeyNames read_subject(PlanSection& section, const PlanValues& entries) {
  const PlanValue* command = find_setting(entries, "command");
  const PlanValue* program = find_setting(entries, "program");
  if ((command == nullptr) == (program == nullptr)) {
    for (const PlanValue& entry : entries) {
      if (command == nullptr && !suggest(entry.key, {"command", "program"}).empty()) {
        refuse_key(entry, {"command", "program"}, "");
      }
    }
    section.place.refuse(fmt::format(
        R"([{}] needs either command = "throughput" or the like, or program = ["./bench"])",
        section.name));
  }
  if (command != nullptr) {
    section.command = &find_command(*command);
    return section.command->keys();
  }
  if (program->type != PlanValue::Type::list) {
    program->place.refuse(R"(no shell reads "program", so it is a list: ["./bench", "-n", "5"])");
  }
  section.program = program->items();
  KeyNames keys;
  for (const PlanValue& argument : section.program) {
    for (const std::string& name : placeholders_in(argument)) {
      if (has(general_keys + section_keys, name)) {
        argument.place.refuse(fmt::format("{{{}}} is a key of the sweep's; rename it", name));
      }
      if (!has(keys, name) && canonical(name) != "repeat") keys.push_back(canonical(name));
      if (keys.size() > max_keys) argument.place.refuse("there are too many placeholders");
    }
  }
  return keys;
}

/// Catches a misspelt placeholder before its key is blamed for being unused.
void check_placeholders(const PlanSection& section, const PlanValues& entries,
                        const PlanValues& top) {
  KeyNames given{"repeat"};
  const auto add = [&](const PlanValues& settings) {
    for (const PlanValue& entry : settings) given.push_back(canonical(entry.key));
  };
  add(entries);
  add(top);
  if (const PlanValue* cases = find_setting(entries, "cases")) {
    for (const PlanValue& one : cases->items()) add(entries_of(one));
  }
  const std::set<std::string> lookup(given.begin(), given.end());
  for (const PlanValue& argument : section.program) {
    for (const std::string& name : placeholders_in(argument)) {
      if (lookup.contains(canonical(name))) continue;
      argument.place.refuse(fmt::format("unknown placeholder {{{}}}{}", name,
                                        suggest(name, given, "; for a brace itself, write two")));
    }
  }
}

Dimension axis_of(const PlanValue& list) {
  Dimension axis;
  for (const PlanValue& value : list.items()) axis.push_back({value});
  return axis;
}

Reference read_reference(const PlanValue& node) {
  const std::string text = node.text();
  const std::size_t dot = text.rfind('.');
  if (dot == std::string::npos || !text.ends_with("_per_second")) {
    node.place.refuse(node.key + R"( names a section and a rate: "peak.sent_packets_per_second")");
  }
  return {text.substr(0, dot), text.substr(dot + 1), node.place};
}

class SectionReader {
 public:
  SectionReader(const PlanValue& table, const PlanValues& top)
      : section_{.name = table.key, .place = table.place},
        entries_(entries_of(table)),
        keys_(read_subject(section_, entries_)) {
    check_placeholders(section_, entries_, top);
    for (const PlanValue& entry : top) read_general(section_, entry);
    for (const PlanValue& entry : entries_) read(entry);
    for (const PlanValue& entry : top) {
      if (has(keys_, entry.key) && !find_setting(entries_, entry.key)) {
        section_.axes.push_back(axis_of(entry));
      }
    }
    // Last, so that a case overrides the rest.
    if (const PlanValue* cases = find_setting(entries_, "cases")) {
      section_.axes.push_back(read_tables(*cases));
    }
  }

  [[nodiscard]] const PlanSection& section() const { return section_; }
  [[nodiscard]] const KeyNames& keys() const { return keys_; }

 private:
  void require_known(const PlanValue& entry, const KeyNames& others) const {
    if (has(keys_, entry.key)) return;
    refuse_key(entry, keys_ + others,
               section_.command != nullptr
                   ? fmt::format("; a plan sets the options in weir {} --help, but for its output",
                                 section_.command->name)
                   : fmt::format("; the program has no placeholder {{{}}}", entry.key));
  }

  [[nodiscard]] std::vector<PlanValues> read_tables(const PlanValue& list) const {
    std::vector<PlanValues> tables;
    for (const PlanValue& table : list.items()) {
      tables.push_back(entries_of(table));
      for (const PlanValue& entry : tables.back()) require_known(entry, {});
    }
    return tables;
  }

  void read(const PlanValue& entry) {
    const std::string key = canonical(entry.key);
    read_general(section_, entry);
    if (key == "exclude") section_.excluded = read_tables(entry);
    if (key == "relative-to") section_.reference = read_reference(entry);
    if (key == "at-least" || key == "at-most") {
      for (const MetricLimit& limit : read_limits(entry, key == "at-least", section_.command)) {
        section_.limits.push_back(limit);
      }
    }
    const KeyNames reserved = general_keys + section_keys;
    if (has(reserved, key)) return;
    require_known(entry, reserved);
    section_.axes.push_back(axis_of(entry));
  }

  PlanSection section_;
  const PlanValues& entries_;
  KeyNames keys_;
};

bool is_skipped(const PlanValue& table) {
  const PlanValue* skip = find_setting(entries_of(table), "skip");
  if (skip == nullptr) return false;
  if (skip->text() != "true" && skip->text() != "false") {
    skip->place.refuse("skip is true or false");
  }
  return skip->text() == "true";
}

/// The keys at the top of a file, and its sections.
struct PlanTables {
  PlanValues top;
  PlanValues tables;
};

PlanTables lay_out(const PlanFile& source) {
  const PlanValue root = parse_toml(source);
  PlanTables layout;
  for (const PlanValue& entry : entries_of(root)) {
    if (has(section_keys, entry.key)) {
      entry.place.refuse(
          fmt::format("\"{}\" belongs in a section; put a line like [name] above it", entry.key));
    }
    if (entry.type == PlanValue::Type::list && !entry.children.empty() &&
        entry.children.front().type == PlanValue::Type::table) {
      entry.place.refuse(fmt::format("a section is written [{}], in single brackets", entry.key));
    }
    (entry.type == PlanValue::Type::table ? layout.tables : layout.top).push_back(entry);
  }
  return layout;
}

void apply_site(PlanTables& plan, const PlanTables& site) {
  KeyNames names;
  for (const PlanValue& table : plan.tables) names.push_back(table.key);
  for (const PlanValue& table : site.tables) {
    if (!find_setting(plan.tables, table.key)) {
      // A site file serves many plans, so it may skip a section that this one never had.
      if (is_skipped(table)) continue;
      table.place.refuse(
          fmt::format("the plan has no section [{}]{}", table.key, suggest(table.key, names)));
    }
    override_with(plan.tables, table);
  }
  for (const PlanValue& entry : site.top) override_with(plan.top, entry);
}

/// Over all cells. It bounds the memory of a small plan that repeats long values.
constexpr double max_expanded_bytes = 64 << 20;

double bytes_of(const PlanValues& settings) {
  std::size_t bytes = 0;
  for (const PlanValue& node : settings) {
    bytes += sizeof node + node.key.size() + node.place.file.size() + node.text().size();
  }
  return static_cast<double>(bytes);
}

/// Adds a section to the totals, and refuses a plan that is too large before any of it is expanded.
void check_size(const PlanSection& section, double& runs, double& bytes) {
  double cells = 1;
  double cell_bytes = bytes_of(section.program) + static_cast<double>(section.name.size());
  for (const Dimension& axis : section.axes) {
    cells *= static_cast<double>(axis.size());
    for (const PlanValues& choice : axis) {
      cell_bytes += bytes_of(choice) / static_cast<double>(axis.size());
    }
  }
  runs += cells * static_cast<double>(section.repeats);
  bytes += cells * cell_bytes;
  if (runs > max_runs) {
    section.place.refuse(fmt::format("[{}] brings the plan to {:.9g} runs; the most is {}",
                                     section.name, runs, format_count(max_runs)));
  }
  if (bytes > max_expanded_bytes) {
    section.place.refuse(fmt::format("[{}] expands to over 64 MiB of arguments", section.name));
  }
}

}  // namespace

const PlanValue* find_setting(const PlanValues& settings, std::string_view key) {
  const std::string wanted = canonical(key);
  for (const PlanValue& setting : settings) {
    if (setting.key.size() == key.size() && canonical(setting.key) == wanted) return &setting;
  }
  return nullptr;
}

std::vector<PlanSection> read_sections(const PlanFiles& sources) {
  PlanTables layout = lay_out(sources.plan);
  const PlanTables site = sources.site ? lay_out(*sources.site) : PlanTables{};
  apply_site(layout, site);

  std::vector<PlanSection> sections;
  double runs = 0;
  double bytes = 0;
  KeyNames used = general_keys;
  for (const PlanValue& table : layout.tables) {
    const bool skipped = is_skipped(table);
    const SectionReader reader(table, layout.top);
    for (const std::string& key : reader.keys()) {
      if (!has(used, key)) used.push_back(key);
    }
    if (skipped) continue;
    check_size(reader.section(), runs, bytes);
    sections.push_back(reader.section());
  }
  if (sections.empty()) {
    PlanLine{sources.plan.name}.refuse(
        R"(the plan has no section to run; one is a line like [name], then command = "throughput")");
  }

  // A site file serves many plans, so it may set options that this one has no use for.
  KeyNames options;
  for (const MeasuringCommand& command : measuring_commands()) options = options + command.keys();
  for (const PlanValue& entry : layout.top) {
    if (has(used, entry.key)) continue;
    if (!has(options, entry.key)) refuse_key(entry, used + options, "");
    if (!find_setting(site.top, entry.key)) {
      entry.place.refuse(fmt::format("no section of the plan takes \"{}\"", entry.key));
    }
  }
  return sections;
}

}  // namespace weir::sweep
