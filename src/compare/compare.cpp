// Tells what the two sides are, and hands them to the method that suits them.

#include <weir/compare.hpp>

#include <algorithm>
#include <array>
#include <fstream>

#include <fmt/core.h>

#include "compare/causes/causes.hpp"
#include "compare/command/comparison.hpp"
#include "compare/kind/comparison.hpp"
#include "compare/layout/reach.hpp"
#include "compare/paired.hpp"
#include "compare/source.hpp"
#include "compare/suite_processes.hpp"
#include "core/descriptor.hpp"
#include "core/require.hpp"
#include "host/process.hpp"

namespace weir {
namespace {

namespace fs = std::filesystem;

/// By its first bytes, since a result from a Windows share or an archive can be marked executable.
bool is_program(const fs::path& file) {
  std::error_code ignored;
  if (!fs::is_regular_file(file, ignored)) return false;
  std::array<char, 4> bytes{};
  std::ifstream(file).read(bytes.data(), bytes.size());
  const std::string_view start{bytes.data(), bytes.size()};
  return start == "\177ELF" || start.starts_with("#!");
}

/// A Lua suite that cannot start itself.
bool is_plain_lua(const fs::path& file) {
  return file.extension() == ".lua" && !(is_program(file) && ::access(file.c_str(), X_OK) == 0);
}

/// The file to run; empty for a stored result. A bare name is looked for here, and then on PATH.
fs::path program_at(const fs::path& path) {
  require(!path.empty(), "a side's name is empty");
  if (::access(path.c_str(), F_OK) != 0) {
    const std::string why = describe_errno(fmt::format("cannot read \"{}\"", path.string()));
    const fs::path found = host::find_program(path);
    const bool has_space = path.native().find(' ') != std::string::npos;
    require(!found.empty(), has_space ? why + "; for command lines, add --commands" : why);
    return found;
  }
  if (is_plain_lua(path)) return fs::absolute(path);
  if (!is_program(path)) return {};
  require(::access(path.c_str(), X_OK) == 0,
          fmt::format("\"{}\" may not be run; try chmod +x", path.string()));
  return path.has_parent_path() ? path : "." / path;
}

std::vector<Run> compare_programs(const fs::path& before, const fs::path& after,
                                  const CompareOptions& options) {
  for (const std::string& word : options.arguments) {
    // A flag would beat the variable by which Weir drives the program.
    const bool is_harmless =
        word.starts_with("--benchmark_context") || word.starts_with("--benchmark_min_warmup_time");
    require(is_harmless || !word.starts_with("--benchmark_"),
            fmt::format("{}: Weir sets such flags itself; see --filter and --max-time", word));
  }
  const auto command = [&](const fs::path& program) {
    std::vector<std::string> words = options.arguments;
    words.insert(words.begin(), program);
    if (is_plain_lua(program)) words.insert(words.begin(), "luajit");
    return words;
  };
  const std::array commands{command(before), command(after)};
  const bool are_weir = compare::list_cases(commands[0], options).is_weir &&
                        compare::list_cases(commands[1], options).is_weir;
  const auto source = (are_weir ? compare::weir_suites : compare::google_suites)(commands, options);
  std::vector<Run> runs = compare::compare_paired(
      *source, options,
      options.all ? compare::ReachFinder{} : compare::layout::reach_finder(commands, options));
  if (options.causes) compare::causes::add_causes(runs, commands, options);
  return runs;
}

}  // namespace

Result compare_paths(const fs::path& before, const fs::path& after, const CompareOptions& options) {
  compare::check(options);
  require(options.prepare.empty() && !options.ignore_failure,
          "--prepare and --ignore-failure are for --commands");
  const fs::path old_program = program_at(before);
  const fs::path new_program = program_at(after);
  if (old_program.empty() && new_program.empty()) {
    NamedResult old_result{before, load_result(before, Keep::figures)};
    return compare_results(std::move(old_result), {after, load_result(after, Keep::figures)},
                           options);
  }
  require(!old_program.empty() && !new_program.empty(),
          fmt::format("\"{}\" is a program and \"{}\" is not; give two programs or two results",
                      (old_program.empty() ? after : before).string(),
                      (old_program.empty() ? before : after).string()));
  return compare::labelled(compare_programs(old_program, new_program, options), before, after);
}

Result compare_commands(const std::string& before, const std::string& after,
                        const CompareOptions& options) {
  require(options.prepare.size() <= 2, "give --prepare once for both commands, or once for each");
  compare::Both<TimedCommand> commands{{{before}, {after}}};
  if (!options.prepare.empty()) {
    commands[0].prepare = options.prepare.front();
    commands[1].prepare = options.prepare.back();
  }
  return compare::compare_timed(commands, {.ignore_failure = options.ignore_failure}, options)
      .result;
}

bool compared_anything(const Result& result) {
  return std::ranges::any_of(result.runs, [](const Run& run) {
    return compare::comparison_kind().has(run) && !compare::comparison_kind().presence.of(run);
  });
}

bool passes_gate(const Result& result, FailOn fail_on) {
  const auto fails = [&](const Run& run) {
    using enum compare::CaseOutcome;
    if (!compare::comparison_kind().has(run)) return false;
    const compare::CaseOutcome outcome = compare::outcome_of(run);
    return outcome == failed || outcome == slower || shared_details().cut_short.of(run) ||
           compare::comparison_kind().far_past.of(run) ||
           (outcome == inconclusive && fail_on == FailOn::inconclusive) ||
           (outcome == layout && fail_on == FailOn::layout &&
            compare::comparison_kind().ratio.of(run) > 1);
  };
  return compared_anything(result) && std::ranges::none_of(result.runs, fails);
}

}  // namespace weir
