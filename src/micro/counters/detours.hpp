/// Sends calls of a shared library's functions elsewhere, for a while.
///
/// Such a call jumps through a slot that the dynamic linker has filled in. Rewriting the slots,
/// unlike defining the symbols, costs nothing while it is off, leaves other programs alone, and
/// works from a library that was loaded late.
#pragma once

#include <cstdint>
#include <vector>

namespace weir::micro {

struct Definition {
  /// Null if there is none, as in a statically linked program.
  void* address = nullptr;
  /// The program's own calls then go through no slot.
  bool in_program = false;
};

/// What the dynamic linker binds calls of `symbol` to.
Definition find_definition(const char* symbol);

/// Empties the processor's table of branch targets, in about 0.3 ms. A jump that has ever had two
/// targets stays slower while it is in there: on Zen 5, one detour left malloc and free 10% slower
/// for good.
void forget_branch_targets();

class Detours {
 public:
  struct Route {
    const char* symbol;
    void* original;
    void* replacement;
  };

  explicit Detours(std::vector<Route> routes) : routes_(std::move(routes)) {}

  /// In every loaded object. It is quick if neither `on` nor the objects have changed. False if
  /// some slots could not be written.
  bool turn(bool on);
  /// Makes the pages of the slots read-only again, where the linker had. A turn() leaves them open,
  /// since that took longer than all else in a short case.
  void seal();

 private:
  struct Slot {
    void** place;
    const Route* route;
    /// What it holds until its first call, if it is bound lazily.
    void* unbound;
  };
  struct Object {
    std::vector<Slot> slots;
    /// The pages that have slots in them and are read-only after relocation.
    std::uintptr_t sealed_begin = 0;
    std::uintptr_t sealed_end = 0;
    bool is_open = false;

    [[nodiscard]] bool protect(int access) const;
  };
  class Scanner;

  bool scan_if_changed();

  std::vector<Route> routes_;
  std::vector<Object> objects_;
  /// Loads and unloads so far, when `objects_` was made.
  std::uint64_t generation_ = 0;
  bool on_ = false;
};

}  // namespace weir::micro
