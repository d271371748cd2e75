#include "cli/comparing.hpp"

#include <fmt/format.h>

#include <weir/units.hpp>

#include "cli/terminal.hpp"
#include "core/lower_case.hpp"
#include "core/printable.hpp"
#include "core/require.hpp"
#include "micro/filter/filter.hpp"
#include "micro/session/flags.hpp"
#include "report/model/quantity.hpp"

namespace weir::cli {
namespace {

void add_metric(Keyed<Better>& metrics, const std::string& typed) {
  const std::size_t equals = typed.find('=');
  Better& way = metrics[typed.substr(0, equals)];
  if (equals == std::string::npos) return;
  const std::string word = lower_case(typed.substr(equals + 1));
  require(word == "lower" || word == "higher", fmt::format("\"{}\" is not lower or higher", word));
  way = word == "lower" ? Better::lower : Better::higher;
}

std::string progress_text(const CompareProgress& progress) {
  if (!progress.explaining.empty())
    return "finding why " + printable(progress.explaining) + " is slower";
  return fmt::format("{} of {} settled, after {}", progress.settled,
                     report::counted(progress.cases, "case"),
                     report::counted(progress.pairs, "pair"));
}

}  // namespace

void Comparing::declare(Arguments& arguments, const std::string& commands_help) {
  arguments.option("ARGUMENTS", "...", "After --: what both programs are given",
                   [this](const std::string& typed) { options.arguments.push_back(typed); });
  arguments.flag("--commands", commands_help, are_commands);
  arguments.parsed("--filter", "REGEX", "Only the cases that match; -REGEX for the others",
                   options.filter,
                   [](const std::string& typed) { return micro::parse_filter(not_empty(typed)); });
  micro::declare_comparison(arguments, "--", options);
  arguments.parsed("--timeout", "TIME", "A process has hung after this long (60s)", options.timeout,
                   parse_seconds);
  arguments.flag("--all", "Judge every case in full, even one that reaches no change", options.all);
  arguments.flag("--no-causes", "Do not sample slower cases for the functions to blame",
                 [this] { options.causes = false; });
  arguments.option(
      "--metric", "KEY...",
      "Judge by this, such as allocations; KEY=lower or KEY=higher gives its better way",
      [this](const std::string& typed) { add_metric(options.metrics, typed); });
}

void Comparing::declare_builds(Arguments& arguments) {
  arguments.text("--build", "LINE", "Builds a commit, at the top of a fresh checkout", build_);
  arguments.text("--program", "PATH", "The benchmark that it makes, from there", program_);
}

void Comparing::prepare(const Destination& destination, host::ProgressLine& line) {
  line_ = &line;
  options.anonymous = destination.anonymous;
  options.interrupt = &catch_interrupts();
  options.on_progress = [this](const CompareProgress& progress) { show(progress_text(progress)); };
}

void Comparing::show(const std::string& progress) const {
  line_->show(step_.empty() || progress.empty() ? step_ + progress : step_ + ": " + progress);
}

BuildRecipe Comparing::recipe(const Destination& destination) {
  BuildRecipe recipe{.build = build_, .running = flags.options};
  recipe.on_step = [this](std::string_view step) {
    step_ = step;
    show("");
  };
  if (!are_commands) {
    recipe.program = program_;
    return recipe;
  }
  require(!program_.empty(), "give --program, the command line to time");
  const std::vector<TimedCommand> all = flags.commands({program_}, destination);
  require(all.size() == 1, "commits are compared by one command, so a parameter has one value");
  recipe.command = all.front();
  return recipe;
}

void Comparing::check() const {
  const std::string given = flags.any_given();
  require(are_commands || given.empty(), given + " is for --commands");
}

compare::Both<TimedCommand> Comparing::commands(std::vector<std::string> lines,
                                                const Destination& destination) const {
  const std::vector<TimedCommand> all = flags.commands(std::move(lines), destination);
  require(
      all.size() == 2,
      fmt::format("a comparison is of two commands, and that makes {}; weir time takes any number",
                  all.size()));
  return {all[0], all[1]};
}

}  // namespace weir::cli
