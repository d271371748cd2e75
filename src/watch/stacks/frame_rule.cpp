#include "watch/stacks/frame_rule.hpp"

#include <dwarf.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "watch/stacks/machine_code.hpp"

namespace weir::watch {
namespace {

using MaybeWord = std::optional<std::uint64_t>;

struct RegisterUse {
  std::uint64_t number = 0;
  std::uint64_t offset = 0;
};

std::optional<RegisterUse> register_in(const Dwarf_Op& operation) {
  if (operation.atom == DW_OP_bregx) return RegisterUse{operation.number, operation.number2};
  if (operation.atom < DW_OP_breg0 || operation.atom > DW_OP_breg31) return std::nullopt;
  return RegisterUse{operation.atom - unsigned{DW_OP_breg0}, operation.number};
}

/// Knows the forms of ordinary frames, realigned ones and signals', which need one value at a time.
MaybeWord evaluate(std::span<const Dwarf_Op> operations, const Registers& registers,
                   const StackCopy& stack, std::uint64_t frame_address) {
  MaybeWord value;
  for (const Dwarf_Op& operation : operations) {
    if (const auto use = register_in(operation)) {
      value = use->number == dwarf_stack_pointer   ? registers.stack
              : use->number == dwarf_frame_pointer ? registers.frame
                                                   : std::nullopt;
      if (value) *value += use->offset;
    } else if (operation.atom == DW_OP_call_frame_cfa) {
      value = frame_address;
    } else if (value && operation.atom == DW_OP_plus_uconst) {
      *value += operation.number;
    } else if (value && operation.atom == DW_OP_deref) {
      value = stack.word_at(*value);
    } else {
      return std::nullopt;
    }
  }
  return value;
}

}  // namespace

std::optional<std::uint64_t> StackCopy::word_at(std::uint64_t address) const {
  std::uint64_t word = 0;
  const std::uint64_t offset = address - start;
  if (bytes.size() < sizeof word || offset > bytes.size() - sizeof word) return std::nullopt;
  std::memcpy(&word, bytes.data() + offset, sizeof word);
  return word;
}

std::optional<FrameRule> FrameRule::read(Dwarf_CFI* table, std::uint64_t address) {
  const Elfutils& library = *elfutils();
  Dwarf_Frame* frame = nullptr;
  if (library.dwarf_cfi_addrframe(table, address, &frame) != 0) return std::nullopt;
  const auto release = [](Dwarf_Frame* held) { std::free(held); };
  const std::unique_ptr<Dwarf_Frame, decltype(release)> owner{frame};

  FrameRule rule;
  const int return_register =
      library.dwarf_frame_info(frame, nullptr, nullptr, &rule.is_of_signal_);
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (library.dwarf_frame_cfa(frame, &operations, &count) != 0) return std::nullopt;
  rule.frame_address_.assign(operations, operations + count);
  const auto place_of = [&](int number) {
    std::array<Dwarf_Op, 3> room{};
    const int error = library.dwarf_frame_register(frame, number, room.data(), &operations, &count);
    return error != 0 ? Expression{} : Expression(operations, operations + count);
  };
  rule.return_address_ = place_of(return_register);
  rule.frame_pointer_ = place_of(dwarf_frame_pointer);
  return rule;
}

const FrameRule& FrameRule::by_frame_pointer() {
  static const FrameRule rule = [] {
    const auto saved_at = [](std::uint64_t offset) {
      return Expression{{DW_OP_bregx, dwarf_frame_pointer, offset}};
    };
    FrameRule made;
    made.frame_pointer_ = saved_at(0);
    made.return_address_ = saved_at(8);
    made.frame_address_ = saved_at(16);
    return made;
  }();
  return rule;
}

bool FrameRule::needs_frame_pointer() const {
  const auto use = frame_address_.empty() ? std::nullopt : register_in(frame_address_.front());
  return use && use->number != dwarf_stack_pointer;
}

std::optional<Registers> FrameRule::caller_of(const Registers& now, const StackCopy& stack) const {
  const MaybeWord frame_address = evaluate(frame_address_, now, stack, 0);
  if (!frame_address) return std::nullopt;
  const auto restore = [&](const Expression& place, MaybeWord unsaved) {
    if (place.empty()) return unsaved;
    const MaybeWord address = evaluate(place, now, stack, *frame_address);
    // In an epilogue the table may still name a slot that has been popped.
    if (address && *address < now.stack) return unsaved;
    return address ? stack.word_at(*address) : std::nullopt;
  };
  const MaybeWord code = restore(return_address_, now.link);
  if (code.value_or(0) == 0 || *frame_address < now.stack) return std::nullopt;
  return Registers{*code & code_address_bits, *frame_address, restore(frame_pointer_, now.frame)};
}

}  // namespace weir::watch
