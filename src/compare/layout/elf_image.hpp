/// What a program or library holds once it is loaded, at the addresses that its file gives.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

struct Elf;

namespace weir::compare::layout {

using ImageAddress = std::uint64_t;
using ImageBytes = std::span<const std::uint8_t>;

/// Thrown when it cannot be shown what the sides do. `reason` follows "since".
struct CannotTell {
  std::string reason;
};

struct ImageSection {
  std::string_view name;
  ImageAddress start = 0;
  ImageAddress end = 0;
  std::uint64_t alignment = 1;
  bool is_code = false;
  /// By the program itself, and not only by the loader.
  bool is_writable = false;
  /// Empty if it begins as zeros.
  ImageBytes bytes;
};

/// Eight bytes that the loader fills in.
struct PointerSlot {
  /// Of what it looks up, if anything.
  std::string_view symbol;
  std::int64_t addend = 0;
  /// If that is in this file.
  std::optional<ImageAddress> target;
};

class ElfImage {
 public:
  /// Throws CannotTell unless it is position-independent code for x86-64, in which nothing but the
  /// slots and relative operands holds an address.
  explicit ElfImage(const std::string& path);

  /// Null between sections.
  [[nodiscard]] const ImageSection* section_at(ImageAddress address) const;
  /// From there to its section's end.
  [[nodiscard]] ImageBytes bytes_at(ImageAddress address) const;
  [[nodiscard]] std::optional<std::int32_t> word_at(ImageAddress address) const;

  /// In order of address.
  std::vector<ImageSection> sections;
  std::map<ImageAddress, PointerSlot> slots;
  /// From start to end: the data that has a symbol, and the functions, which a stripped file still
  /// lists for unwinding.
  std::map<ImageAddress, ImageAddress> objects;
  std::map<ImageAddress, ImageAddress> frames;
  std::map<std::string_view, ImageAddress> exports;
  ImageAddress entry = 0;
  /// The address of code, less its place in the file.
  std::uint64_t code_bias = 0;
  /// What each thread's variables begin as.
  ImageBytes thread_data;

 private:
  void add_packed_slots(ImageBytes table);
  void add_frames(const ImageSection& index);

  std::shared_ptr<Elf> file_;
};

}  // namespace weir::compare::layout
