/// One build of a program or library as a case used it: which functions ran, and how far the data
/// behind an address may reach. Where that is in doubt, it takes in too much.
#pragma once

#include <unordered_set>

#include "compare/layout/code_map.hpp"

namespace weir::compare::layout {

/// In bytes, from an address.
struct DataExtent {
  std::uint64_t before = 0;
  std::uint64_t after = 0;
  /// What it most likely is, which may be less.
  std::uint64_t likely_size = 0;
  /// If it has no symbol, and is text.
  std::optional<std::string_view> text;

  [[nodiscard]] bool is_sure_text() const;
};

class UsedImage {
 public:
  /// `hits` are among the ways in of `code`, which must outlast it.
  UsedImage(const CodeMap& code, std::span<const ImageAddress> hits);

  [[nodiscard]] bool has_run(const MappedFunction* function) const;
  /// Of an address in that section.
  [[nodiscard]] DataExtent extent_of(ImageAddress address, const ImageSection& section) const;

  const CodeMap& map;

 private:
  [[nodiscard]] ImageAddress next_referred(ImageAddress address, const ImageSection& section) const;
  /// The string there, if only text follows it up to the next data that anything refers to.
  [[nodiscard]] std::optional<std::string_view> text_at(ImageAddress address,
                                                        const ImageSection& section) const;
  [[nodiscard]] ImageAddress open_end(ImageAddress address, const ImageSection& section) const;

  std::unordered_set<const MappedFunction*> run_;
  /// By functions that ran. What lies there is compared for their sake.
  std::unordered_set<ImageAddress> taken_;
};

}  // namespace weir::compare::layout
