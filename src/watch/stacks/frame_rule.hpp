/// The step from a frame to its caller's, by the tables that compilers write for exceptions.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "watch/stacks/elfutils.hpp"

namespace weir::watch {

/// The registers that unwinding needs. /proc gives only the first two.
struct Registers {
  std::uint64_t code = 0;
  std::uint64_t stack = 0;
  std::optional<std::uint64_t> frame;
  /// aarch64's link register.
  std::optional<std::uint64_t> link;
};

/// The top of a thread's stack.
struct StackCopy {
  [[nodiscard]] std::optional<std::uint64_t> word_at(std::uint64_t address) const;

  std::uint64_t start = 0;
  std::span<const std::byte> bytes;
};

/// It is read once for each address. libdw's own unwinder works that out anew for every frame.
class FrameRule {
 public:
  /// Nothing if the table, which may be null, does not cover the address.
  static std::optional<FrameRule> read(Dwarf_CFI* table, std::uint64_t address);
  /// For code with no table, which mostly keeps a frame pointer.
  static const FrameRule& by_frame_pointer();

  /// Nothing at the outermost frame, at the end of the copy, or for want of a register.
  [[nodiscard]] std::optional<Registers> caller_of(const Registers& now,
                                                   const StackCopy& stack) const;
  [[nodiscard]] bool needs_frame_pointer() const;
  /// Its caller was interrupted, and so stands at an instruction and not after a call.
  [[nodiscard]] bool is_of_signal() const { return is_of_signal_; }

 private:
  /// DWARF's operations. For a register, none means that this frame has not saved it.
  using Expression = std::vector<Dwarf_Op>;

  Expression frame_address_;
  Expression return_address_;
  Expression frame_pointer_;
  bool is_of_signal_ = false;
};

}  // namespace weir::watch
