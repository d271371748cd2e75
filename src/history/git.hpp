/// Reads a repository through the git command. Nothing here writes to it.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "compare/source.hpp"

namespace weir::history {

namespace fs = std::filesystem;

/// Its full hash.
using Commit = std::string;

/// As people name a commit.
inline std::string short_hash(std::string_view commit) { return std::string{commit.substr(0, 10)}; }

/// The words that run `command` without the variables by which a git hook names its repository.
compare::Argv outside_hooks(const compare::Argv& command);

class Repository {
 public:
  /// Of the working tree that has this folder. Throws InputError.
  static Repository around(const fs::path& folder);
  explicit Repository(fs::path top) : top_(std::move(top)) {}

  [[nodiscard]] const fs::path& top() const { return top_; }
  /// What git printed, without the last line end. Throws MeasureError.
  std::string git(const compare::Argv& words) const;
  /// The same; nothing if it failed.
  [[nodiscard]] std::optional<std::string> answer(const compare::Argv& words) const;

  [[nodiscard]] std::optional<Commit> find(const std::string& revision) const;
  /// Throws InputError.
  [[nodiscard]] Commit commit_of(const std::string& revision) const;
  [[nodiscard]] std::string subject_of(const Commit& commit) const;
  [[nodiscard]] std::vector<Commit> parents_of(const Commit& commit) const;
  /// From `first` to `last`, each a parent of the next, by first parents wherever they lead there.
  /// Empty unless `first` is an ancestor of `last`.
  [[nodiscard]] std::vector<Commit> line(const Commit& first, const Commit& last) const;

 private:
  fs::path top_;
};

}  // namespace weir::history
