#include "history/builds.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "compare/command/comparison.hpp"
#include "compare/paired.hpp"
#include "compare/programs.hpp"
#include "core/require.hpp"
#include "history/checkout.hpp"
#include "history/relinking.hpp"
#include "host/process_ending.hpp"

namespace weir::history {
namespace {

/// The good commit, a suspect, its parent, and one more.
constexpr std::size_t most_kept = 4;

std::string title_of(const Commit& commit) {
  return commit == working_tree ? "the working tree" : short_hash(commit);
}

void tell_step(const BuildRecipe& recipe, const std::string& step) {
  if (recipe.on_step) recipe.on_step(step);
}

}  // namespace

void check(const BuildRecipe& recipe, const CompareOptions& options) {
  compare::check(options);
  require(!recipe.build.empty(), "give --build, the line that builds it; true if there is none");
  if (recipe.command) return compare::check(recipe.running);
  const fs::path program = recipe.program.lexically_normal();
  require(!program.empty(), "give --program, the path of what --build makes");
  require(program.is_relative() && *program.begin() != "..",
          "--program must be a path from the top of the repository, such as build/bench");
}

std::vector<Run> Builds::compare(const Commit& before, const Commit& after,
                                 CompareOptions options) try {
  const compare::Both<const Build*> sides{&build_of(before, options),
                                          &build_of(after, options, before == after)};
  tell_step(*recipe_, fmt::format("comparing {} with {}", title_of(before), title_of(after)));
  if (recipe_->command) {
    compare::Both<TimedCommand> commands{*recipe_->command, *recipe_->command};
    for (const std::size_t side : {0U, 1U}) commands.at(side).folder = sides.at(side)->folder;
    return compare::compare_timed(commands, recipe_->running, options).result.runs;
  }
  options.folders = {sides[0]->folder, sides[1]->folder};
  const auto program = [&](std::size_t side) {
    return compare::program_at((sides.at(side)->folder / recipe_->program).lexically_normal());
  };
  require(!program(0).empty() && !program(1).empty(),
          fmt::format("--program: \"{}\" is no program", recipe_->program.string()));
  return compare::compare_programs({program(0), program(1)}, options, [&](auto source) {
    return relinking(std::move(source), {sides[0]->links, sides[1]->links}, options);
  });
} catch (const fs::filesystem_error& error) {
  throw MeasureError(error.what());
}

const Builds::Build& Builds::build_of(const Commit& commit, const CompareOptions& options,
                                      bool afresh) {
  if (failures_.contains(commit)) throw NotBuilt(failures_.at(commit));
  const auto found = std::ranges::find(kept_, commit, &Build::commit);
  if (found != kept_.end() && !afresh) {
    kept_.splice(kept_.begin(), kept_, found);
    return kept_.front();
  }
  if (kept_.size() == most_kept) kept_.pop_back();
  Build build{commit};
  while (std::ranges::count(kept_, build.slot, &Build::slot) > 0) ++build.slot;
  try {
    make(build, options);
  } catch (const NotBuilt& failure) {
    failures_[commit] = failure.what();
    throw;
  }
  return kept_.emplace_front(std::move(build));
}

/// Always from nothing: a build that misses a dependency would leave another commit's code in.
void Builds::make(Build& build, const CompareOptions& options) const {
  tell_step(*recipe_, "building " + title_of(build.commit));
  build.folder = scratch_.fresh(std::to_string(build.slot));
  const fs::path notes = scratch_.fresh(fmt::format("{}.notes", build.slot));
  build.commit == working_tree ? copy_working_tree(*repository_, build.folder)
                               : check_out(*repository_, build.commit, build.folder);
  // Some tools, such as Ninja, give the compiler's errors on stdout.
  const host::ProcessOptions process{
      .arguments = outside_hooks({"/bin/sh", "-c", "exec >&2\n" + recipe_->build}),
      .environment = watch_links(notes),
      .folder = build.folder,
      .timeout = Seconds::max(),
      .interrupt = options.interrupt};
  const host::ProcessResult ended = host::run_process(process);
  if (ended.ending == host::Ending::interrupted) throw MeasureError("interrupted");
  if (ended.ending != host::Ending::exited || ended.code != 0) {
    throw NotBuilt(fmt::format("{} does not build. {}{}", title_of(build.commit),
                               host::describe_ending(ended, process, ""),
                               host::last_words(ended, process)));
  }
  if (recipe_->command) return;
  const fs::path program = build.folder / recipe_->program;
  if (!is_regular_file(program)) {
    throw NotBuilt(fmt::format(
        "--build made no \"{}\" in {}{}", recipe_->program.string(), title_of(build.commit),
        recipe_->program.string().find(' ') == std::string::npos ? ""
                                                                 : "; its arguments go after --"));
  }
  build.links = links_of(program, notes);
}

}  // namespace weir::history

namespace weir {

Result compare_revisions(const std::string& before, const std::string& after,
                         const BuildRecipe& recipe, const CompareOptions& options) {
  using namespace history;
  check(recipe, options);
  const Repository repository = Repository::around(recipe.repository);
  const Commit old_commit = repository.commit_of(before);
  const Commit new_commit = after.empty() ? working_tree : repository.commit_of(after);
  const auto label = [](const std::string& typed, const Commit& commit) {
    if (commit == working_tree) return std::string{"working tree"};
    return commit.starts_with(typed) ? short_hash(commit)
                                     : fmt::format("{} ({})", typed, short_hash(commit));
  };
  return compare::labelled(Builds{repository, recipe}.compare(old_commit, new_commit, options),
                           label(before, old_commit), label(after, new_commit));
}

}  // namespace weir
