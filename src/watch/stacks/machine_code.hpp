/// What differs between x86-64 and aarch64: registers, and the few instructions that matter here.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace weir::watch {

#if defined(__aarch64__)
inline constexpr bool is_arm = true;
#else
inline constexpr bool is_arm = false;
#endif

/// DWARF's numbers.
inline constexpr unsigned dwarf_stack_pointer = is_arm ? 31 : 7;
inline constexpr unsigned dwarf_frame_pointer = is_arm ? 29 : 6;

/// Pointer authentication keeps its code in the upper bits of a return address.
inline constexpr std::uint64_t code_address_bits =
    is_arm ? (std::uint64_t{1} << 48U) - 1 : ~std::uint64_t{0};

/// The code on both sides of an address.
struct CodeAround {
  static constexpr std::size_t reach = 64;
  std::array<std::uint8_t, 2 * reach> bytes{};
};

/// Whether the address is in a loop that changes nothing, and so can only be ended by another
/// thread; or in one that counts, but reads memory and pauses.
bool is_in_spin_loop(const CodeAround& code);

/// Whether a call ends at the address; if it is direct, with the distance from there to its target.
struct PrecedingCall {
  std::optional<std::int64_t> distance;
};
std::optional<PrecedingCall> call_before(const CodeAround& code);

}  // namespace weir::watch
