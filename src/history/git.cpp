#include "history/git.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "core/require.hpp"
#include "core/text.hpp"
#include "host/process_ending.hpp"

namespace weir::history {
namespace {

host::ProcessOptions git_process(const fs::path& folder, const compare::Argv& words) {
  // A hook, a file watcher or a shared index would act on the user's repository.
  compare::Argv command{"git", "--no-optional-locks",     "-c", "core.hooksPath=/dev/null",
                        "-c",  "core.fsmonitor=false",    "-c", "core.splitIndex=false",
                        "-c",  "submodule.recurse=false", "-c", "log.showSignature=false"};
  command.insert(command.end(), words.begin(), words.end());
  return {.arguments = outside_hooks(command),
          .folder = folder,
          .timeout = Seconds::max(),
          .max_output = std::size_t{1} << 30};
}

bool has_succeeded(const host::ProcessResult& ended) {
  return ended.ending == host::Ending::exited && ended.code == 0;
}

std::string without_line_end(std::string text) {
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

std::vector<Commit> commits_in(std::string_view text) {
  const std::vector<std::string_view> words = split(text);
  return {words.begin(), words.end()};
}

}  // namespace

compare::Argv outside_hooks(const compare::Argv& command) {
  compare::Argv words{"env"};
  for (const char* name :
       {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"}) {
    words.insert(words.end(), {"-u", name});
  }
  words.insert(words.end(), command.begin(), command.end());
  return words;
}

Repository Repository::around(const fs::path& folder) {
  require(!host::find_program("git").empty(), "git was not found");
  const host::ProcessOptions process =
      git_process(fs::absolute(folder), {"rev-parse", "--show-toplevel"});
  const host::ProcessResult ended = host::run_process(process);
  require(has_succeeded(ended),
          "this folder is in no working tree of git's." + host::last_words(ended, process));
  return Repository{without_line_end(ended.output)};
}

std::string Repository::git(const compare::Argv& words) const {
  const host::ProcessOptions process = git_process(top_, words);
  host::ProcessResult ended = host::run_process(process);
  if (has_succeeded(ended)) return without_line_end(std::move(ended.output));
  throw MeasureError(
      fmt::format("git {} failed.{}", words.front(), host::last_words(ended, process)));
}

std::optional<std::string> Repository::answer(const compare::Argv& words) const try {
  return git(words);
} catch (const MeasureError&) {
  return std::nullopt;
}

std::optional<Commit> Repository::find(const std::string& revision) const {
  // In two steps, since ":/text" would take the ending for more text.
  const auto object = answer({"rev-parse", "--verify", "--end-of-options", revision});
  if (!object || object->starts_with('^')) return std::nullopt;
  return answer({"rev-parse", "--verify", *object + "^{commit}"});
}

Commit Repository::commit_of(const std::string& revision) const {
  if (const std::optional<Commit> commit = find(revision)) return *commit;
  const bool is_shallow = answer({"rev-parse", "--is-shallow-repository"}) == "true";
  throw InputError(fmt::format("\"{}\" is no commit of this repository{}", revision,
                               is_shallow ? ", which is shallow; try git fetch --unshallow" : ""));
}

std::string Repository::subject_of(const Commit& commit) const {
  return git({"log", "-1", "--format=%s", commit, "--"});
}

std::vector<Commit> Repository::parents_of(const Commit& commit) const {
  return commits_in(git({"log", "-1", "--format=%P", commit, "--"}));
}

std::vector<Commit> Repository::line(const Commit& first, const Commit& last) const {
  std::map<Commit, std::vector<Commit>> parents;
  const std::string listing =
      git({"rev-list", "--ancestry-path", "--parents", first + ".." + last, "--"});
  for (const std::string_view row : split(listing, "\n")) {
    const std::vector<Commit> commits = commits_in(row);
    parents[commits.front()].assign(commits.begin() + 1, commits.end());
  }
  if (!parents.contains(last)) return {};
  std::vector<Commit> line{last};
  while (line.back() != first) {
    line.push_back(*std::ranges::find_if(parents.at(line.back()), [&](const Commit& parent) {
      return parent == first || parents.contains(parent);
    }));
  }
  std::ranges::reverse(line);
  return line;
}

}  // namespace weir::history
