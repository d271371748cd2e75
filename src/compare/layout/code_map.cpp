#include "compare/layout/code_map.hpp"

#include <algorithm>
#include <array>

#include <Zydis/Decoder.h>

namespace weir::compare::layout {
namespace {

struct DecodedInstruction {
  std::size_t size = 1;
  bool is_padding = false;
  /// Its relative operand, if it has one, and where in the instruction that is.
  std::optional<ImageReference> reference;
  bool is_branch = false;
  std::size_t operand_offset = 0;
  std::size_t operand_size = 0;
};

/// What is no instruction counts as a single byte.
DecodedInstruction decode_at(ImageAddress address, ImageBytes bytes) {
  static const ZydisDecoder decoder = [] {
    ZydisDecoder made;
    ZydisDecoderInit(&made, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return made;
  }();
  ZydisDecoderContext context;
  ZydisDecodedInstruction one;
  if (!ZYAN_SUCCESS(
          ZydisDecoderDecodeInstruction(&decoder, &context, bytes.data(), bytes.size(), &one))) {
    return {};
  }
  DecodedInstruction found{
      one.length, one.mnemonic == ZYDIS_MNEMONIC_NOP || one.mnemonic == ZYDIS_MNEMONIC_INT3};
  if ((one.attributes & ZYDIS_ATTRIB_IS_RELATIVE) == 0) return found;
  const ImageAddress next = address + one.length;
  found.is_branch = one.raw.imm[0].is_relative != 0;
  if (found.is_branch) {
    found.reference = {next + static_cast<ImageAddress>(one.raw.imm[0].value.s)};
    found.operand_offset = one.raw.imm[0].offset;
    found.operand_size = one.raw.imm[0].size / 8U;
    return found;
  }
  found.reference = {next + static_cast<ImageAddress>(one.raw.disp.value)};
  found.operand_offset = one.raw.disp.offset;
  found.operand_size = one.raw.disp.size / 8U;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};
  ZydisDecoderDecodeOperands(&decoder, &context, &one, operands.data(), operands.size());
  for (const ZydisDecodedOperand& operand : operands) {
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.base == ZYDIS_REGISTER_RIP &&
        operand.mem.type == ZYDIS_MEMOP_TYPE_MEM) {
      found.reference->bytes = operand.size / 8U;
    }
  }
  return found;
}

bool holds_stubs(const ImageSection* section) {
  return section != nullptr && (section->name.starts_with(".plt") || section->name == ".iplt");
}

/// A call of a stub stands for the slot that the stub jumps through.
ImageReference past_stub(const ElfImage& image, ImageReference reference) {
  if (!holds_stubs(image.section_at(reference.target))) return reference;
  for (ImageAddress at = reference.target; !image.bytes_at(at).empty();) {
    const DecodedInstruction one = decode_at(at, image.bytes_at(at));
    if (one.reference && !one.is_branch) return *one.reference;
    at += one.size;
  }
  return reference;
}

}  // namespace

CodeMap::CodeMap(const std::string& path) : image(path) {
  for (const ImageSection& section : image.sections) {
    if (section.is_code && !holds_stubs(&section)) add_section(section);
  }
  std::set<ImageAddress> taken;
  for (const MappedFunction& function : functions) {
    ways_in.push_back(function.start);
    for (const ImageReference& reference : function.references) {
      if (function_at(reference.target) != nullptr) {
        ways_in.push_back(reference.target);
      } else {
        referred.insert(reference.target);
        if (reference.bytes == 0) taken.insert(reference.target);
      }
    }
  }
  for (const auto& [address, slot] : image.slots) {
    if (slot.target && function_at(*slot.target) != nullptr) ways_in.push_back(*slot.target);
    if (slot.target) referred.insert(*slot.target);
  }
  for (const ImageAddress address : taken) add_jump_table(address);
  std::erase_if(ways_in, [&](ImageAddress address) {
    return !begins_instruction(address) || !function_at(address)->has_frame;
  });
  std::ranges::sort(ways_in);
  ways_in.erase(std::ranges::unique(ways_in).begin(), ways_in.end());
}

void CodeMap::add_section(const ImageSection& section) {
  const ImageAddress end = section.start + section.bytes.size();
  instruction_starts_.resize(end);
  ImageAddress done = section.start;
  for (auto frame = image.frames.lower_bound(done); frame != image.frames.end(); ++frame) {
    if (frame->second > end) break;
    if (frame->first < done) continue;
    add_function(done, frame->first, false);
    add_function(frame->first, done = frame->second, true);
  }
  add_function(done, end, false);
}

void CodeMap::add_function(ImageAddress start, ImageAddress end, bool has_frame) {
  MappedFunction function{.start = start, .end = start, .has_frame = has_frame};
  const ImageBytes all = image.bytes_at(start).first(end - start);
  for (ImageAddress at = start; at < end;) {
    const ImageBytes bytes = all.subspan(at - start);
    const DecodedInstruction one = !has_frame && bytes.front() == 0
                                       ? DecodedInstruction{.is_padding = true}
                                       : decode_at(at, bytes);
    instruction_starts_[at] = true;
    at += one.size;
    const bool is_filler = one.is_padding && !has_frame;
    if (is_filler && function.code.empty()) {
      function.start = function.end = at;
      continue;
    }
    const std::size_t offset = function.code.size();
    function.code.append(bytes.begin(), std::next(bytes.begin(), static_cast<int>(one.size)));
    if (!is_filler) function.end = at;
    if (!one.reference) continue;
    if (one.is_branch && one.reference->target >= start && one.reference->target < end) continue;
    function.code.replace(offset + one.operand_offset, one.operand_size, one.operand_size, '\0');
    function.references.push_back(past_stub(image, *one.reference));
  }
  function.code.resize(function.end - function.start);
  if (!function.code.empty()) functions.push_back(std::move(function));
}

// Its entries are offsets from its own start.
void CodeMap::add_jump_table(ImageAddress start) {
  const auto next = referred.upper_bound(start);
  for (ImageAddress at = start; next == referred.end() || at < *next; at += sizeof(std::int32_t)) {
    const ImageAddress target = start + static_cast<ImageAddress>(image.word_at(at).value_or(0));
    // A case that cannot happen may point at its function's end.
    const bool is_at_an_end = at > start && function_at(target - 1) != nullptr;
    if (image.objects.contains(at) || !(begins_instruction(target) || is_at_an_end)) break;
    jump_tables[start].push_back(target);
    if (function_at(target) != nullptr) ways_in.push_back(target);
  }
}

bool CodeMap::begins_instruction(ImageAddress address) const {
  return function_at(address) != nullptr && instruction_starts_[address];
}

const MappedFunction* CodeMap::function_at(ImageAddress address) const {
  const auto after = std::ranges::upper_bound(functions, address, {}, &MappedFunction::start);
  if (after == functions.begin() || address >= std::prev(after)->end) return nullptr;
  return &*std::prev(after);
}

}  // namespace weir::compare::layout
