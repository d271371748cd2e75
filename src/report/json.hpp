/// Values to and from JSON text. The JSON library's headers stay behind this one.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include <weir/value.hpp>

namespace weir::json {

inline constexpr std::size_t max_depth = 64;
inline constexpr std::size_t max_keys = 4096;
inline constexpr std::uint64_t max_file_bytes = std::uint64_t{512} << 20;
inline constexpr std::uint64_t max_large_file_bytes = std::uint64_t{16} << 30;
/// Of a file that has to be in memory whole, for ReadOptions::extract.
inline constexpr std::uint64_t max_extracted_bytes = std::uint64_t{64} << 20;

/// Strict JSON; bytes that are not UTF-8 become U+FFFD. An `indent` of -1 gives one line.
std::string write(const Value& value, int indent = -1);

/// `text` with U+FFFD for each byte that is not UTF-8.
std::string valid_utf8(std::string_view text);

struct ReadOptions {
  /// Reads bare NaN, Infinity and -Infinity as those numbers.
  bool allow_non_finite = false;
  /// Of a key that is repeated, the last value counts.
  bool allow_repeated_keys = false;
  /// The items of the top-level list of this name go to `take` one by one and are not kept, so that
  /// a long list is never in memory whole. They are always strict.
  std::string_view streamed_list;
  /// `before` is what the document held before the list.
  std::function<void(const Value& item, const Fields& before)> take;
  /// Keys of those items whose values are checked for syntax, and left out.
  std::span<const std::string_view> skipped_keys;
  /// Given an item's keys so far, whether it keeps those all the same.
  bool (*is_exempt)(const Fields& item) = nullptr;
  /// Asked if the text ends inside the streamed list: whether the items so far will do.
  std::function<bool()> may_end_early;
  /// Given how a file begins, whether it may have up to max_large_file_bytes.
  bool (*may_be_large)(std::string_view beginning) = nullptr;
  /// Given all of a file that does not begin with an object, the JSON to read in its place.
  std::string (*extract)(std::string bytes) = nullptr;
  /// Given how a file begins with an object, whether it needs that too.
  bool (*needs_extract)(std::string_view beginning) = nullptr;
};

/// Throws InputError for bad syntax, a repeated key, nesting deeper than max_depth, or an object of
/// more than max_keys keys. A byte order mark is ignored.
Value read(std::string_view text, const ReadOptions& options = {});
/// The same from a file or a pipe, of at most max_file_bytes.
Value read_from(int descriptor, const ReadOptions& options);

}  // namespace weir::json
