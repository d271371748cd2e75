#include "cli/command_flags.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <weir/units.hpp>

#include "core/require.hpp"
#include "saving/earlier.hpp"

namespace weir::cli {
namespace {

constexpr std::array<std::string_view, 3> time_unit_names{"microsecond", "millisecond", "second"};
constexpr std::array<std::string_view, 3> sort_names{"auto", "command", "mean-time"};

std::string export_option(timing::ExportFormat format) {
  return fmt::format("--export-{}",
                     timing::export_format_names.at(static_cast<std::size_t>(format)));
}

}  // namespace

void CommandFlags::declare(Arguments& arguments) {
  const std::size_t first = arguments.options().size();
  arguments.group("Commands, as in hyperfine");
  declare_runs(arguments);
  declare_lines(arguments);
  declare_variables(arguments);
  for (const DeclaredOption& option : std::span{arguments.options()}.subspan(first)) {
    names_.push_back(option.name());
  }
}

void CommandFlags::declare_runs(Arguments& arguments) {
  arguments.parsed("-w,--warmup", "N", "Untimed runs of each command (1; with --runs, 0)",
                   options.warmup, parse_count);
  arguments.option("-r,--runs", "N", "Time each command exactly N times",
                   [this](const std::string& typed) {
                     options.min_runs = options.max_runs = parse_count(typed);
                   });
  arguments.parsed("-m,--min-runs", "N", "At least N times", options.min_runs, parse_count);
  arguments.parsed("-M,--max-runs", "N", "At most N times", options.max_runs, parse_count);
  arguments.exclusive("--runs", "--min-runs");
  arguments.exclusive("--runs", "--max-runs");
  arguments.flag("-i,--ignore-failure", "Accept any exit status", options.ignore_failure);
  arguments.text("-S,--shell", "PROGRAM",
                 "A shell with its options, default or none; without this, sh where it is needed",
                 options.shell);
  arguments.flag("-N,--no-shell", "The same as --shell none", [this] { options.shell = "none"; });
  arguments.exclusive("--shell", "--no-shell");
}

void CommandFlags::declare_lines(Arguments& arguments) {
  const auto add = [&](const char* names, const char* placeholder, const char* help,
                       std::vector<std::string>& texts) {
    arguments.option(names, placeholder, help,
                     [&texts](const std::string& typed) { texts.push_back(not_empty(typed)); });
  };
  add("-s,--setup", "LINE...", "Run this before all runs; give it once, or for each command",
      patterns.setup);
  add("-p,--prepare", "LINE...", "The same, before each run", patterns.prepare);
  add("-C,--conclude", "LINE...", "The same, after each run", patterns.conclude);
  add("-c,--cleanup", "LINE...", "The same, after all runs", patterns.cleanup);
  add("-n,--command-name", "NAME...", "Name the commands, in order", patterns.names);
  add("--input", "null|FILE...", "What each run reads (null)", patterns.input);
  add("--output", "pipe|null|inherit|FILE...", "Where it writes (pipe)", patterns.output);
  arguments.flag("--show-output", "The same as --output inherit",
                 [this] { patterns.output = {"inherit"}; });
  arguments.exclusive("--output", "--show-output");
}

void CommandFlags::declare_variables(Arguments& arguments) {
  arguments.text("-D,--parameter-step-size", "STEP", "The step of a scan (1)", step_);
  arguments.option("-P,--parameter-scan", "NAME MIN MAX...", "Put each number in place of {NAME}",
                   [this](const std::string& typed) {
                     const std::vector<std::string> words = words_of_value(typed);
                     add_variable(words[0], timing::scanned_values(words[1], words[2], step_));
                     has_scan_ = true;
                   });
  arguments.option("-L,--parameter-list", "NAME VALUES...",
                   "Put each of the values, which commas separate, in place of {NAME}",
                   [this](const std::string& typed) {
                     const std::vector<std::string> words = words_of_value(typed);
                     add_variable(words[0], timing::listed_values(words[1]));
                   });
}

void CommandFlags::add_variable(const std::string& name, std::vector<std::string> values) {
  require(patterns.variables.find(not_empty(name)) == nullptr,
          fmt::format("\"{}\" has values already", name));
  patterns.variables[name] = std::move(values);
}

std::string CommandFlags::any_given() const {
  const std::vector<std::string> typed = typed_command();
  const auto found = std::ranges::find_first_of(names_, typed);
  return found != names_.end() ? *found : "";
}

std::vector<TimedCommand> CommandFlags::commands(std::vector<std::string> lines,
                                                 const Destination& destination) const {
  require(step_.empty() || has_scan_, "--parameter-step-size needs --parameter-scan");
  timing::CommandPatterns all = patterns;
  all.lines = std::move(lines);
  std::vector<TimedCommand> commands = timing::expand_commands(all);
  for (const TimedCommand& command : commands) {
    require(command.output != "inherit" || (!destination.json && !destination.takes_stdout()),
            "the commands' output would spoil the result on stdout; save that with --out FILE");
    destination.check_apart("--output", command.output);
    destination.check_apart("--input", command.input);
  }
  return commands;
}

void HyperfineExports::declare(Arguments& arguments) {
  arguments.group(output_group);
  for (std::size_t at = 0; at < timing::export_format_names.size(); ++at) {
    const auto format = static_cast<timing::ExportFormat>(at);
    arguments.option(export_option(format), "FILE",
                     "The commands' times as hyperfine saves them; - for stdout",
                     [this, format](const std::string& typed) {
                       files_[format] = typed == "-" ? "/dev/stdout" : not_empty(typed);
                     });
  }
  arguments.choice<timing::ExportUnit>("-u,--time-unit", time_unit_names, "Of the exported tables",
                                       style_.unit);
  arguments.option("--sort", "auto|command|mean-time", "Their order (command)",
                   [this](const std::string& typed) {
                     style_.fastest_first =
                         sort_names.at(place_among(sort_names, typed)) == "mean-time";
                   });
}

void HyperfineExports::check(const Destination& destination) const {
  Destination earlier = destination;
  for (const auto& [format, file] : files_) {
    const Destination own{.files = {file}, .force = destination.force};
    own.check();
    require(!own.takes_stdout() || (!destination.json && !destination.takes_stdout()),
            export_option(format) + " and the result cannot share stdout");
    earlier.check_apart(export_option(format), file);
    earlier.files.push_back(file);
  }
}

bool HyperfineExports::takes_stdout() const {
  return std::ranges::any_of(
      files_, [](const auto& one) { return Destination{{one.second}}.takes_stdout(); });
}

bool HyperfineExports::save(Result timed, const Destination& destination) const {
  if (empty()) return true;
  destination.conceal(timed);
  bool is_saved = true;
  for (const auto& one : files_) {
    const Destination own{.files = {one.second}, .force = destination.force};
    is_saved &= try_to([&] {
      own.save_text(timing::to_hyperfine(timed.runs, one.first, style_), saving::success_of(timed));
    });
  }
  return is_saved;
}

}  // namespace weir::cli
