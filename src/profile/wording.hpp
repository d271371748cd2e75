/// A profile's findings in words.
#pragma once

#include "watch/analysis/findings.hpp"

namespace weir::profile {

class Wording {
 public:
  Wording(const watch::Findings& findings, const watch::Recording& recording)
      : findings_(findings), recording_(recording) {}

  /// For a table: "parse", "commit (disk)".
  [[nodiscard]] std::string label_of(const watch::Target& target) const;
  /// These two need a prospect.
  [[nodiscard]] std::string verdict() const;
  /// "reader in lookup", for each that waits for a lock of the thread that is blamed.
  [[nodiscard]] std::vector<std::string> lock_waiters() const;
  /// Each says why the verdict is not confident.
  [[nodiscard]] std::vector<std::string> doubts() const;
  /// What the evidence was, and what more would add.
  [[nodiscard]] std::vector<std::string> notes() const;

 private:
  [[nodiscard]] const std::string& name_of(watch::FunctionId function) const {
    return recording_.tree.functions[function].name;
  }
  /// "parse", "a wait for the disk in commit".
  [[nodiscard]] std::string phrase_for(const watch::Target& target) const;
  [[nodiscard]] std::string limit() const;
  [[nodiscard]] std::string gains() const;
  [[nodiscard]] std::string decoys() const;
  [[nodiscard]] std::string describe(watch::Doubt doubt) const;

  const watch::Findings& findings_;
  const watch::Recording& recording_;
};

}  // namespace weir::profile
