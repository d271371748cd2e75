/// The functions of a program or library, apart from where they lie, and what each refers to.
#pragma once

#include <set>

#include "compare/layout/elf_image.hpp"

namespace weir::compare::layout {

struct ImageReference {
  ImageAddress target = 0;
  /// Of a load or a store. With 0 the address is taken or jumped to, so more may be reached.
  std::uint32_t bytes = 0;
};

struct MappedFunction {
  ImageAddress start = 0;
  ImageAddress end = 0;
  /// Its bytes, with zeros for the operands in `references`.
  std::string code;
  std::vector<ImageReference> references;
  /// Otherwise it is all that lies between two frames, and nobody knows its ways in.
  bool has_frame = true;
};

class CodeMap {
 public:
  /// Throws CannotTell.
  explicit CodeMap(const std::string& path);

  /// Null in padding.
  [[nodiscard]] const MappedFunction* function_at(ImageAddress address) const;

  ElfImage image;
  /// In order of address.
  std::vector<MappedFunction> functions;
  /// The instructions at which control comes into a function that has a frame; in order.
  std::vector<ImageAddress> ways_in;
  /// The data that code or other data refers to.
  std::set<ImageAddress> referred;
  /// Where each table of a switch lies, and its targets.
  std::map<ImageAddress, std::vector<ImageAddress>> jump_tables;

 private:
  void add_function(ImageAddress start, ImageAddress end, bool has_frame);
  void add_section(const ImageSection& section);
  void add_jump_table(ImageAddress start);
  [[nodiscard]] bool begins_instruction(ImageAddress address) const;

  std::vector<bool> instruction_starts_;
};

}  // namespace weir::compare::layout
