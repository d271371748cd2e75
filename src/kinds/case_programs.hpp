/// Which program measured each case, so that one name in two programs is not taken for repeats.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include <weir/run.hpp>

namespace weir::kinds {

class CasePrograms {
 public:
  explicit CasePrograms(std::span<const Run> runs);

  /// Adds the other's cases, unless one that both have is from another program.
  bool merge(const CasePrograms& other);

 private:
  /// Each part is empty where the run does not tell.
  struct Origin {
    std::string build_id;
    std::string path;
    /// The program's own. With an interpreter they name the script.
    std::vector<std::string> arguments;

    [[nodiscard]] bool differs_from(const Origin& other) const;
  };

  /// By kind and name.
  std::map<std::pair<std::string, std::string>, Origin> origins_;
};

}  // namespace weir::kinds
