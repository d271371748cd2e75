/// What a file holds before a result goes there, and keeping that when a run has failed.
#pragma once

#include <filesystem>
#include <string_view>

#include <weir/run.hpp>

namespace weir::saving {

enum class Success {
  whole,
  /// A run failed or was cut short, or the measured pipeline did.
  partial,
  /// Every run failed.
  none,
};

/// For the last run of a suite that was interrupted, whose runs are each whole.
inline constexpr const char* interrupted_note = "The suite was interrupted after this run.";

Success success_of(const Result& result);
/// The last line of a page or of Markdown, from which keep_earlier() can later tell the same.
std::string_view comment_on(Success success);

/// Whether it is a file with something in it that is no result or report of Weir's. Throws
/// MeasureError if this process has no means left to find out.
bool is_foreign(const std::filesystem::path& file);

/// Call it before a result that is less than whole replaces `file`. Gives the earlier one a second
/// name, FILE.previous, and returns that; or nothing, if there is none or it is a failure too.
/// Throws MeasureError.
std::filesystem::path keep_earlier(const std::filesystem::path& file, Success success);
/// Tells the user where the earlier result is: in `kept`, or else still in FILE.previous.
void point_to_earlier(const std::filesystem::path& file, std::filesystem::path kept);

}  // namespace weir::saving
