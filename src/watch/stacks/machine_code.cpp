#include "watch/stacks/machine_code.hpp"

#include <cstring>
#include <utility>

namespace weir::watch {
namespace {

template <class Word>
Word code_word(const CodeAround& code, std::size_t at) {
  Word word{};
  std::memcpy(&word, &code.bytes.at(at), sizeof word);
  return word;
}

/// What some x86-64 instructions do. The masks have a bit for each register.
struct Effects {
  bool pauses = false;
  bool reads_memory = false;
  bool computes = false;
  unsigned loaded = 0;
  unsigned addressing = 0;

  [[nodiscard]] Effects with(const Effects& more) const {
    return {pauses || more.pauses, reads_memory || more.reads_memory, computes || more.computes,
            loaded | more.loaded, addressing | more.addressing};
  }
  /// A loop that loads its own next address walks a list.
  [[nodiscard]] bool only_waits() const {
    return reads_memory && (pauses || (!computes && (loaded & addressing) == 0));
  }
};

/// Reads the instructions that spin loops are made of. Any other is not known.
class SpinInstruction {
 public:
  static constexpr std::size_t longest = 16;

  SpinInstruction(const CodeAround& code, std::size_t at) : code_(code), end_(at) {
    std::uint8_t first = next();
    if (first == 0xF3) {
      is_known = effects.pauses = next() == 0x90;
      return;
    }
    for (int prefixes = 0; prefixes < 3 && (first == 0x66 || first == 0x2E || first == 0xF0);
         ++prefixes) {
      first = next();
    }
    if ((first & 0xF0U) == 0x40) rex_ = std::exchange(first, next());
    is_known = first == 0x0F ? read_long(next()) : read_short(first);
  }

  [[nodiscard]] std::size_t end() const { return end_; }

  bool is_known = false;
  bool may_go_on = true;
  std::optional<std::size_t> jump;
  Effects effects;

 private:
  std::uint8_t next() { return code_.bytes.at(end_++); }

  template <class Distance>
  bool read_jump() {
    const auto distance = code_word<Distance>(code_, end_);
    end_ += sizeof distance;
    jump = end_ + static_cast<std::size_t>(std::int64_t{distance});
    return true;
  }

  /// Returns the three bits that name the other register, or extend the opcode.
  unsigned read_operand(std::size_t immediate_bytes = 0) {
    const unsigned form = next();
    const unsigned mode = form >> 6U;
    unsigned base = form & 7U;
    if (mode != 3) {
      effects.reads_memory = true;
      if (base == 4) {
        const unsigned scaled = next();
        base = scaled & 7U;
        effects.addressing |= 1U << (((scaled >> 3U) & 7U) | ((rex_ & 2U) << 2U));
      }
      const bool has_no_base = mode == 0 && base == 5;
      if (!has_no_base) effects.addressing |= 1U << (base | ((rex_ & 1U) << 3U));
      end_ += has_no_base || mode == 2 ? 4 : mode;
    }
    end_ += immediate_bytes;
    return (form >> 3U) & 7U;
  }

  bool read_load() {
    effects.loaded = 1U << (read_operand() | ((rex_ & 4U) << 1U));
    return true;
  }

  bool read_comparison() {
    read_operand();
    return true;
  }

  bool read_short(std::uint8_t opcode) {
    constexpr unsigned compare = 7;
    if ((opcode & 0xF0U) == 0x70) return read_jump<std::int8_t>();
    if ((opcode >= 0x38 && opcode <= 0x3B) || opcode == 0x84 || opcode == 0x85) {
      return read_comparison();
    }
    switch (opcode) {
      case 0xEB:
        may_go_on = false;
        return read_jump<std::int8_t>();
      case 0x63:
      case 0x8A:
      case 0x8B:
        return read_load();
      case 0x3C:
      case 0xA8:
        end_ += 1;
        return true;
      case 0x3D:
      case 0xA9:
        end_ += 4;
        return true;
      case 0x80:
      case 0x81:
      case 0x83:
        effects.computes = read_operand(opcode == 0x81 ? 4 : 1) != compare;
        return true;
      case 0xF6:
      case 0xF7:
        return read_operand(opcode == 0xF7 ? 4 : 1) == 0;
      case 0x86:  // An exchange, as of a spin lock.
      case 0x87:
        return read_comparison();
      case 0x89:
        return read_comparison() && !effects.reads_memory;
      case 0xFF:
        effects.computes = true;
        return read_operand() < 2;
      default:
        return opcode == 0x90;
    }
  }

  bool read_long(std::uint8_t opcode) {
    if ((opcode & 0xF0U) == 0x80) return read_jump<std::int32_t>();
    if (opcode == 0xB6 || opcode == 0xB7 || opcode == 0xBE || opcode == 0xBF) return read_load();
    if (opcode != 0x1F) return false;
    read_operand();  // Padding, which reads nothing.
    effects = {};
    return true;
  }

  const CodeAround& code_;
  std::size_t end_;
  unsigned rex_ = 0;
};

/// Whether some way from `at` leads back to the middle, and only waits.
bool closes_spin_loop(const CodeAround& code, std::size_t at, Effects so_far, int steps_left) {
  if (steps_left == 0 || at >= code.bytes.size() - SpinInstruction::longest) return false;
  const SpinInstruction one{code, at};
  if (!one.is_known) return false;
  so_far = so_far.with(one.effects);
  const auto closes = [&](std::size_t next) {
    return next == CodeAround::reach ? so_far.only_waits()
                                     : closes_spin_loop(code, next, so_far, steps_left - 1);
  };
  return (one.may_go_on && closes(one.end())) || (one.jump && closes(*one.jump));
}

bool is_near_arm_pause(const CodeAround& code) {
  constexpr std::uint32_t yield = 0xD503203F;
  constexpr std::uint32_t wait_for_event = 0xD503205F;
  constexpr std::uint32_t instruction_barrier = 0xD5033FDF;
  for (std::size_t at = CodeAround::reach - 16; at <= CodeAround::reach + 16; at += 4) {
    const auto word = code_word<std::uint32_t>(code, at);
    if (word == yield || word == wait_for_event || word == instruction_barrier) return true;
  }
  return false;
}

std::optional<PrecedingCall> arm_call_before(const CodeAround& code) {
  const auto word = code_word<std::uint32_t>(code, CodeAround::reach - 4);
  if ((word & 0xFFFFFC1FU) == 0xD63F0000) return PrecedingCall{};
  if (word >> 26U != 0x25) return std::nullopt;
  return PrecedingCall{std::int64_t{static_cast<std::int32_t>(word << 6U)} / 16 - 4};
}

}  // namespace

bool is_in_spin_loop(const CodeAround& code) {
  constexpr int longest_loop = 10;
  return is_arm ? is_near_arm_pause(code)
                : closes_spin_loop(code, CodeAround::reach, {}, longest_loop);
}

std::optional<PrecedingCall> call_before(const CodeAround& code) {
  if (is_arm) return arm_call_before(code);
  const auto byte = [&](std::size_t back) { return code.bytes.at(CodeAround::reach - back); };
  if (byte(5) == 0xE8) return PrecedingCall{code_word<std::int32_t>(code, CodeAround::reach - 4)};
  for (const std::size_t length : {2U, 3U, 4U, 6U, 7U}) {
    if (byte(length) == 0xFF && (byte(length - 1) & 0x38U) == 0x10) return PrecedingCall{};
  }
  return std::nullopt;
}

}  // namespace weir::watch
