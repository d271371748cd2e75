/// Builds commits in a scratch folder, and compares them.
#pragma once

#include <list>
#include <map>

#include <weir/history.hpp>

#include "history/git.hpp"
#include "history/links.hpp"
#include "history/scratch_folder.hpp"

namespace weir::history {

/// Stands for the working tree, where a commit is expected.
inline const Commit working_tree;

/// Thrown for a commit that does not build.
struct NotBuilt : MeasureError {
  using MeasureError::MeasureError;
};

/// Throws InputError, which names the option.
void check(const BuildRecipe& recipe, const CompareOptions& options);

class Builds {
 public:
  /// Both must outlive it.
  Builds(const Repository& repository, const BuildRecipe& recipe)
      : repository_(&repository), recipe_(&recipe) {}

  /// Builds what it no longer has. Throws NotBuilt, and what a comparison does.
  std::vector<Run> compare(const Commit& before, const Commit& after, CompareOptions options);

 private:
  struct Build {
    Commit commit;
    /// Its folders are named by it.
    std::size_t slot = 0;
    fs::path folder;
    std::vector<NotedLink> links;
  };

  const Build& build_of(const Commit& commit, const CompareOptions& options, bool afresh = false);
  void make(Build& build, const CompareOptions& options) const;

  const Repository* repository_;
  const BuildRecipe* recipe_;
  ScratchFolder scratch_;
  /// The last used comes first.
  std::list<Build> kept_;
  std::map<Commit, std::string> failures_;
};

}  // namespace weir::history
