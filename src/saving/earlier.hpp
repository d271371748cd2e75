/// What a file holds before a result goes there, and keeping that when a run has failed.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include <weir/run.hpp>

namespace weir::saving {

/// From the best to the worst.
enum class Success {
  whole,
  /// A run is invalid.
  doubtful,
  /// A run failed or was cut short, or the measured pipeline did.
  partial,
  /// Every run failed.
  none,
};

/// For the last run of a suite that was interrupted, whose runs are each whole.
inline constexpr const char* interrupted_note = "The suite was interrupted after this run.";

Success success_of(const Result& result);
/// Ends a page or Markdown with comments, from which success_in() can later tell the same, and
/// whether anyone has edited it.
std::string sealed(std::string report, Success success);

/// Nothing unless Weir wrote the file, in this release or an earlier one. Throws MeasureError if
/// this process has no means left to find out.
std::optional<Success> success_in(const std::filesystem::path& file);

/// A file that is about to be replaced. It is read once, and only if that is needed.
class EarlierFile {
 public:
  explicit EarlierFile(std::filesystem::path file);

  /// Whether it has something in it that is no result or report of Weir's.
  [[nodiscard]] bool is_foreign() const { return has_contents_ && !success(); }
  /// If it is better than the result that will replace it, gives it a second name, FILE.previous,
  /// and returns that. Throws MeasureError.
  [[nodiscard]] std::filesystem::path keep_from(Success next) const;

 private:
  [[nodiscard]] std::optional<Success> success() const;

  std::filesystem::path file_;
  bool has_contents_;
  mutable std::optional<std::optional<Success>> success_;
};

/// Tells the user where the earlier result is: in `kept`, or else still in FILE.previous.
void point_to_earlier(const std::filesystem::path& file, std::filesystem::path kept);

}  // namespace weir::saving
