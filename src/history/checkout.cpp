#include "history/checkout.hpp"

#include <fmt/format.h>

#include <weir/report.hpp>

#include "core/text.hpp"

namespace weir::history {
namespace {

constexpr std::string_view nul{"\0", 1};

/// gitrepository-layout(5) describes these files.
Repository worktree_of(const Repository& repository, const Commit& commit, const fs::path& folder) {
  const fs::path common = repository.top() / repository.git({"rev-parse", "--git-common-dir"});
  create_directories(folder / ".git");
  if (exists(common / "reftable")) create_directory(folder / ".git" / "reftable");
  write_file(folder / ".git" / "commondir", common.native() + '\n');
  write_file(folder / ".git" / "HEAD", commit + '\n');
  Repository worktree{folder};
  worktree.git({"update-ref", "--no-deref", "HEAD", commit});
  return worktree;
}

}  // namespace

void check_out(const Repository& repository, const Commit& commit, const fs::path& folder) {
  const Repository worktree = worktree_of(repository, commit, folder);
  worktree.git({"read-tree", "--reset", "-u", commit});
  const std::string entries = worktree.git({"ls-files", "--stage", "-z"});
  // "MODE HASH STAGE\tPATH".
  for (const std::string_view entry : split(entries, nul)) {
    if (!entry.starts_with("160000 ")) continue;
    const fs::path path = entry.substr(entry.find('\t') + 1);
    if (!exists(repository.top() / path / ".git")) continue;
    const Repository submodule{repository.top() / path};
    const Commit wanted{split(entry).at(1)};
    if (!submodule.find(wanted)) {
      throw MeasureError(fmt::format("the submodule {} lacks the commit {}; fetch it there",
                                     path.string(), short_hash(wanted)));
    }
    check_out(submodule, wanted, folder / path);
  }
}

void copy_working_tree(const Repository& repository, const fs::path& folder) {
  if (const std::optional<Commit> head = repository.find("HEAD")) {
    worktree_of(repository, *head, folder).git({"read-tree", *head});
  }
  const std::string names =
      repository.git({"ls-files", "--cached", "--others", "--exclude-standard", "-z"});
  for (const std::string_view name : split(names, nul)) {
    const fs::path from = repository.top() / name;
    const fs::path to = folder / name;
    const fs::file_status status = symlink_status(from);
    // A file in conflict is listed several times, and TMPDIR may be in the tree.
    if (!exists(status) || exists(symlink_status(to)) ||
        from.native().starts_with(folder.parent_path().native())) {
      continue;
    }
    create_directories(is_directory(status) ? to : to.parent_path());
    if (is_symlink(status)) copy_symlink(from, to);
    if (is_regular_file(status)) copy_file(from, to);
    if (is_directory(status) && exists(from / ".git")) copy_working_tree(Repository{from}, to);
  }
}

}  // namespace weir::history
