/// A program or a library that some process has mapped, with its separate debug file.
#pragma once

#include <unordered_map>

#include "watch/stacks/elf_file.hpp"
#include "watch/stacks/frame_rule.hpp"
#include "watch/stacks/machine_code.hpp"

namespace weir::watch {

/// Everything is read when it is first asked for.
class CodeFile {
 public:
  /// `elf` is null if it could not be opened, and addresses are then offsets in the file.
  CodeFile(std::string path, std::unique_ptr<ElfFile> elf);

  [[nodiscard]] const std::string& path() const { return path_; }
  /// Without its folder.
  [[nodiscard]] std::string_view name() const;
  [[nodiscard]] std::uint64_t address_at(std::uint64_t offset) const;

  const FrameRule& rule_at(std::uint64_t address);
  [[nodiscard]] CodeAround code_around(std::uint64_t address) const;
  /// In stripped code it has no name, and a start of 0 if even that is unknown.
  Symbol function_at(std::uint64_t address);
  std::vector<SourceLine> lines_at(std::uint64_t address);

 private:
  /// This file, if it has no separate one.
  ElfFile& debug_file();
  void read_symbols();

  std::string path_;
  std::unique_ptr<ElfFile> elf_;
  std::optional<std::unique_ptr<ElfFile>> debug_file_;
  std::unordered_map<std::uint64_t, FrameRule> rules_;
  bool has_read_symbols_ = false;
  std::vector<Symbol> symbols_;
  std::vector<std::uint64_t> starts_;
};

}  // namespace weir::watch
