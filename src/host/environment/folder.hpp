/// A folder of /proc or /sys, whose files read as values of an environment.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/value.hpp>

namespace weir::host {

/// What stands in for a value that is missing or forbidden.
Value absent(std::string reason);

class Folder {
 public:
  /// The top of a file system: empty for the real one, or a folder that imitates it.
  explicit Folder(std::string root) : root_(std::move(root)) {}

  [[nodiscard]] Folder operator/(std::string_view name) const;
  /// Without the root.
  [[nodiscard]] const std::string& path() const { return path_; }

  [[nodiscard]] bool has(std::string_view name) const;
  /// Without white space at either end. Where there is nothing, errno says why.
  [[nodiscard]] std::optional<std::string> read(std::string_view name,
                                                std::size_t most = 4096) const;
  /// The number that the file begins with.
  [[nodiscard]] std::optional<std::int64_t> read_integer(std::string_view name) const;
  /// The last part of a symbolic link's target.
  [[nodiscard]] std::optional<std::string> read_link(std::string_view name) const;
  /// The names in it that begin with `prefix`, shorter ones first, so that "9" precedes "10".
  [[nodiscard]] std::vector<std::string> names(std::string_view prefix = "") const;

  /// Each of these is absent, with the reason, if the file does not give it.
  [[nodiscard]] Value text(std::string_view name) const;
  [[nodiscard]] Value integer(std::string_view name) const;
  [[nodiscard]] Value is_on(std::string_view name) const;
  /// The one in brackets: "always [madvise] never".
  [[nodiscard]] Value choice(std::string_view name) const;
  /// Absent, since the file is missing, forbidden or not in the form expected.
  [[nodiscard]] Value lacks(std::string_view name) const;

 private:
  [[nodiscard]] std::string full_path(std::string_view name) const;

  std::string root_;
  std::string path_;
};

}  // namespace weir::host
