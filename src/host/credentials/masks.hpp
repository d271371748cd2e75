/// Puts a mask such as "REDACTED-3fa9c1d207be" in place of each credential.
///
/// The tag is a hash of the secret, so cases that differ only in it stay apart, and repeats stay
/// together. The hash is keyed with what only this machine knows, so a reader of the result cannot
/// try passwords against it.
#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <weir/run.hpp>

namespace weir::host {

/// A secret that it has learnt is also masked where it stands alone, as in a program's complaint.
class CredentialMasks {
 public:
  /// Knows the values of this process's secret variables.
  CredentialMasks();

  void learn(std::string_view text);
  /// A program's arguments, or its variables as "NAME=value".
  void learn(std::span<const std::string> words);
  /// `key` is the name that the value goes by.
  void learn(std::string_view key, const Value& value);

  [[nodiscard]] std::string masked(std::string_view text) const;
  [[nodiscard]] std::vector<std::string> masked(std::span<const std::string> words) const;
  [[nodiscard]] Value masked(std::string_view key, const Value& value) const;

  /// Whether masked() would change any text that it has learnt from.
  [[nodiscard]] bool has_met_any() const { return has_met_any_; }

 private:
  void remember(std::string_view secret);
  [[nodiscard]] std::vector<std::string_view> places_of_known(std::string_view text) const;

  std::set<std::string, std::less<>> known_;
  bool has_met_any_ = false;
};

/// As the one of <weir/environment.hpp>, with the secrets that `shared` has learnt elsewhere too.
void mask_credentials(Result& result, CredentialMasks shared);

/// Each mask without its tag, which differs from one machine to another.
std::string without_tags(std::string text);

}  // namespace weir::host
