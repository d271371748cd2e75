/// One ELF file: its bytes, symbols and debug information. Addresses are the file's own.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/descriptor.hpp"
#include "watch/stacks/call_tree.hpp"
#include "watch/stacks/elfutils.hpp"

namespace weir::watch {

struct Symbol {
  std::uint64_t start = 0;
  std::uint64_t size = 0;
  /// It lasts as long as its file.
  std::string_view name;
};

/// It is read and never mapped, so a file that is cut short meanwhile raises no signal.
class ElfFile {
 public:
  /// Null if it is no ELF file, or libdw is missing.
  static std::unique_ptr<ElfFile> open(Descriptor file);
  ElfFile(Descriptor file, Elf* elf);
  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;
  ~ElfFile();

  [[nodiscard]] std::optional<std::uint64_t> address_at(std::uint64_t offset) const;
  /// What is not in the file stays as it was.
  void read(std::uint64_t address, std::span<std::uint8_t> bytes) const;

  /// Those of functions, in no order.
  [[nodiscard]] std::vector<Symbol> symbols() const;
  /// In order, from the unwinder's index, which stripping leaves.
  [[nodiscard]] std::vector<std::uint64_t> function_starts() const;
  /// The separate one that belongs to this file, which lies at `path`. Nothing is downloaded.
  [[nodiscard]] std::unique_ptr<ElfFile> find_debug_file(const std::string& path) const;

  /// From .eh_frame, and from .debug_frame. Each may be null.
  Dwarf_CFI* unwind_table();
  Dwarf_CFI* debug_unwind_table();
  /// Innermost first: the inlined calls, and last the function that holds them.
  std::vector<SourceLine> lines_at(std::uint64_t address);

 private:
  [[nodiscard]] std::string build_id() const;
  Dwarf* dwarf();
  bool find_unit(std::uint64_t address, Dwarf_Die& unit);

  const Elfutils& library_ = *elfutils();
  Descriptor file_;
  Elf* elf_;
  std::vector<GElf_Phdr> segments_;
  std::optional<Dwarf*> dwarf_;
  std::optional<Dwarf_CFI*> unwind_table_;
};

}  // namespace weir::watch
