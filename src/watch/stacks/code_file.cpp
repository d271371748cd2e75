#include "watch/stacks/code_file.hpp"

#include <algorithm>
#include <tuple>

namespace weir::watch {
namespace {

/// Of one file. A rule takes about 300 bytes, and is cheap to read again.
constexpr std::size_t most_rules = 50'000;

}  // namespace

CodeFile::CodeFile(std::string path, std::unique_ptr<ElfFile> elf)
    : path_(std::move(path)), elf_(std::move(elf)) {}

std::string_view CodeFile::name() const {
  return std::string_view{path_}.substr(path_.rfind('/') + 1);
}

std::uint64_t CodeFile::address_at(std::uint64_t offset) const {
  return elf_ ? elf_->address_at(offset).value_or(offset) : offset;
}

ElfFile& CodeFile::debug_file() {
  if (!debug_file_) debug_file_ = elf_->find_debug_file(path_);
  return *debug_file_ ? **debug_file_ : *elf_;
}

const FrameRule& CodeFile::rule_at(std::uint64_t address) {
  if (!elf_) return FrameRule::by_frame_pointer();
  if (const auto known = rules_.find(address); known != rules_.end()) return known->second;
  if (rules_.size() == most_rules) rules_.clear();
  std::optional<FrameRule> rule = FrameRule::read(elf_->unwind_table(), address);
  // Unpacking debug information would hold up the reading of events, so it is the last resort.
  if (!rule && function_at(address).size > 0) {
    rule = FrameRule::read(debug_file().debug_unwind_table(), address);
  }
  return rules_.emplace(address, rule.value_or(FrameRule::by_frame_pointer())).first->second;
}

CodeAround CodeFile::code_around(std::uint64_t address) const {
  CodeAround code;
  if (elf_) elf_->read(address - CodeAround::reach, code.bytes);
  return code;
}

void CodeFile::read_symbols() {
  has_read_symbols_ = true;
  starts_ = elf_->function_starts();
  std::ranges::sort(starts_);
  symbols_ = elf_->symbols();
  if (&debug_file() != elf_.get()) {
    std::ranges::copy(debug_file().symbols(), std::back_inserter(symbols_));
  }
  // Of the names of one function the plainest is last: "read", and not "__libc_read".
  std::ranges::sort(symbols_, [](const Symbol& one, const Symbol& other) {
    if (one.start != other.start) return one.start < other.start;
    return std::tuple{one.name[0] == '_', one.name.size(), one.name} >
           std::tuple{other.name[0] == '_', other.name.size(), other.name};
  });
}

Symbol CodeFile::function_at(std::uint64_t address) {
  if (!elf_) return {};
  if (!has_read_symbols_) read_symbols();
  const auto next_start = std::ranges::upper_bound(starts_, address);
  const std::uint64_t start = next_start == starts_.begin() ? 0 : *std::prev(next_start);
  const auto next = std::ranges::upper_bound(symbols_, address, {}, &Symbol::start);
  if (next == symbols_.begin()) return {start};
  const Symbol& symbol = *std::prev(next);
  const bool holds_it =
      symbol.size > 0 ? address - symbol.start < symbol.size : symbol.start == start;
  return holds_it ? symbol : Symbol{start};
}

std::vector<SourceLine> CodeFile::lines_at(std::uint64_t address) {
  return elf_ ? debug_file().lines_at(address) : std::vector<SourceLine>{};
}

}  // namespace weir::watch
