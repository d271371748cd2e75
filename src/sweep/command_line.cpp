#include "sweep/command_line.hpp"

#include <algorithm>
#include <future>
#include <set>

#include <fmt/format.h>

#include <weir/link.hpp>
#include <weir/units.hpp>

#include "host/cpus.hpp"
#include "host/process.hpp"
#include "sweep/spelling.hpp"

namespace weir::sweep {
namespace {

/// Stands in for a rate that is not measured yet.
constexpr double assumed_whole = 1e9;
/// To start a process and a link, and to store the result.
constexpr Seconds overhead{0.05};

/// A command's options, as a plan sets them.
class OptionTable final : public Arguments {
 public:
  /// Sets an option, and returns the arguments that would do the same. `false` leaves it out or,
  /// if it has an opposite ("--no-offload"), sets that. Throws InputError.
  std::vector<std::string> set(const PlanValue& setting) {
    const std::string key = canonical(setting.key);
    const std::string text = setting.text();
    const bool* truth = std::get_if<bool>(&setting.scalar.data());
    const auto option =
        std::ranges::find(options(), truth != nullptr && !*truth ? "no-" + key : key,
                          [](const DeclaredOption& one) { return option_key(one.name()); });
    if (option == options().end()) return {};

    try {
      if (!option->takes_value && truth == nullptr)
        throw InputError("write true or false, unquoted");
      if (option->takes_value && truth != nullptr) throw InputError("it needs a value, not true");
      if (option->is_positional() && text.starts_with('-')) throw InputError("it begins with -");
      for (const std::string& other : option->excludes) {
        if (given_.contains(other))
          throw InputError(fmt::format("it cannot go with \"{}\"", option_key(other)));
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

 private:
  std::set<std::string> given_;
};

std::string substitute(const PlanValue& argument,
                       const std::function<std::string(const std::string&)>& value_of) {
  const std::string pattern = argument.text();
  std::string text;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const char letter = pattern[at];
    const bool is_brace = letter == '{' || letter == '}';
    if (!is_brace || pattern[at + 1] == letter) {
      text += letter;
      if (is_brace) ++at;
      continue;
    }
    const std::size_t end = pattern.find_first_of("{}", at + 1);
    if (letter == '}' || end == std::string::npos || pattern[end] == '{') {
      argument.place.refuse("a brace has no partner; for a brace itself, write two");
    }
    text += value_of(pattern.substr(at + 1, end - at - 1));
    if (text.size() > max_source_bytes) argument.place.refuse("the argument grows too long");
    at = end;
  }
  return text;
}

std::vector<std::string> program_line(const PlanSection& section, const PlanValues& settings,
                                      std::uint64_t repeat) {
  std::vector<std::string> line;
  for (const PlanValue& argument : section.program) {
    line.push_back(substitute(argument, [&](const std::string& name) {
      if (canonical(name) == "repeat") return std::to_string(repeat);
      const PlanValue* setting = find_setting(settings, name);
      if (setting == nullptr) argument.place.refuse("one of the cases leaves out {" + name + '}');
      return setting->text();
    }));
  }
  return line;
}

/// The line of the first option that the message names.
const PlanLine& blame(std::string_view message, const PlanSection& section,
                      const PlanValues& settings) {
  for (const std::string_view mark : {"--", ""}) {
    const PlanValue* first = nullptr;
    std::size_t earliest = std::string_view::npos;
    for (const PlanValue& setting : settings) {
      const std::size_t at = message.find(std::string{mark} + canonical(setting.key));
      if (at < earliest) std::tie(first, earliest) = std::pair{&setting, at};
    }
    if (first != nullptr) return first->place;
  }
  return section.place;
}

/// The cores of a server elsewhere are for it to judge.
void check_cores(const PlanValues& settings) {
  const auto given = [&](std::string_view key) -> const PlanValue* {
    const PlanValue* node = find_setting(settings, key);
    return node != nullptr && node->text() != "false" ? node : nullptr;
  };
  for (const PlanValue* list : {given("cpus"), given("host") ? nullptr : given("server-cpus")}) {
    if (list == nullptr) continue;
    list->parsed([](const std::string& cores) {
      std::async(std::launch::async, [&] {
        for (const int cpu : parse_cpu_list(cores)) host::pin_this_thread(cpu);
      }).get();
    });
  }
}

Seconds check_command(const PlanSection& section, const PlanCell& cell) {
  OptionTable table;
  const MeasuringCommand::Check check = section.command->declare(table);
  for (const PlanValue& setting : resolve_shares(section, cell.settings, assumed_whole)) {
    table.set(setting);
  }
  check_cores(cell.settings);
  try {
    return check();
  } catch (const InputError& error) {
    blame(error.what(), section, cell.settings)
        .refuse(fmt::format("in {}: {}", cell.name, error.what()));
  }
}

Seconds check_program(const PlanSection& section, const PlanCell& cell) {
  const std::string program = program_line(section, cell.settings, 0).front();
  if (host::find_program(program).empty()) {
    section.program.front().place.refuse(fmt::format(
        "there is no program \"{}\" that may be run, {}", program,
        program.find('/') == std::string::npos ? "on PATH" : "seen from the current folder"));
  }
  return Seconds{1};
}

}  // namespace

std::vector<std::string> placeholders_in(const PlanValue& argument) {
  std::vector<std::string> names;
  substitute(argument, [&](const std::string& name) { return names.emplace_back(name); });
  return names;
}

std::vector<std::string> command_line(const PlanSection& section, const PlanValues& settings,
                                      std::uint64_t repeat) {
  if (section.command == nullptr) return program_line(section, settings, repeat);
  OptionTable table;
  const MeasuringCommand::Check holds_the_options = section.command->declare(table);
  std::vector<std::string> line{"weir", section.command->name};
  for (const PlanValue& setting : settings) {
    if (is_share(section, setting)) {
      line.insert(line.end(), {"--" + canonical(setting.key), setting.text()});
      continue;
    }
    for (std::string& argument : table.set(setting)) line.push_back(std::move(argument));
  }
  return line;
}

Seconds check_cell(const PlanSection& section, const PlanCell& cell) {
  const Seconds time =
      section.command != nullptr ? check_command(section, cell) : check_program(section, cell);
  const Seconds expected = section.expected.value_or(time + overhead);
  const bool is_known = section.command != nullptr || section.expected;
  if (is_known && section.timeout && *section.timeout < expected) {
    section.timeout_place.refuse(fmt::format(
        "the timeout of {} would stop {}, which takes about {}; raise it, or set expect",
        to_string(*section.timeout), cell.name, to_string(expected)));
  }
  return expected;
}

bool is_share(const PlanSection& section, const PlanValue& setting) {
  const std::string key = canonical(setting.key);
  return section.command != nullptr && (key == "rate" || key == "load") &&
         setting.text().ends_with('%');
}

PlanValues resolve_shares(const PlanSection& section, PlanValues settings, double whole) {
  for (PlanValue& setting : settings) {
    if (!is_share(section, setting)) continue;
    if (!section.reference) {
      setting.place.refuse(
          R"(a rate in percent needs a key like relative-to = "peak.sent_packets_per_second")");
    }
    const double share = setting.parsed(parse_ratio);
    if (share <= 0) setting.place.refuse(setting.key + " must be above zero");
    const double rate = share * whole;
    const bool counts_packets = section.reference->metric.ends_with("packets_per_second");
    const auto [factor, prefix] = rate >= 1e9   ? std::pair{1e9, "G"}
                                  : rate >= 1e6 ? std::pair{1e6, "M"}
                                                : std::pair{1e3, "k"};
    setting.scalar = fmt::format("{:.4g}{}{}", rate / factor, prefix, counts_packets ? "pps" : "");
  }
  return settings;
}

}  // namespace weir::sweep
