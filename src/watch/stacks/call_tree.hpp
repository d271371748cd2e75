/// Call stacks as plain data: a tree, in which a stack is the way from a node to the root.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace weir::watch {

using StackId = std::uint32_t;
using FunctionId = std::uint32_t;

/// The empty stack, and the function of its node, which has no name.
inline constexpr StackId no_stack = 0;
inline constexpr FunctionId no_function = 0;
/// In the kernel, for a caller that is not known.
inline constexpr StackId kernel_stack = 1;

/// From the code that a user can best change to that which they least can.
enum class Author : std::uint8_t { program, standard_template, runtime };

struct SourceLine {
  [[nodiscard]] bool is_of_the_system() const {
    return file.starts_with("/usr/") && !file.starts_with("/usr/src/");
  }

  std::string function;
  /// Empty without debug information.
  std::string file;
  int line = 0;
};

struct CallTree {
  struct Function {
    /// With no parameters or template arguments; in stripped code, "libz.so.1+0x4970".
    std::string name;
    Author author = Author::runtime;
    /// Its program or library, and its start by that file's addresses; empty in the kernel.
    std::string file;
    std::uint64_t start = 0;
  };

  struct Call {
    StackId caller = no_stack;
    FunctionId function = no_function;
    /// It was in a loop that only waits for another thread to write to memory.
    bool spins = false;
  };

  /// The innermost node of the best author: for a wait in the C library, who called that.
  [[nodiscard]] StackId own_call(StackId stack) const;
  [[nodiscard]] FunctionId own_function(StackId stack) const {
    return calls[own_call(stack)].function;
  }
  [[nodiscard]] const Function& function_at(StackId stack) const {
    return functions[calls[stack].function];
  }
  /// Innermost first, as are the lines, which also have the calls that were inlined.
  [[nodiscard]] std::vector<std::string> names(StackId stack) const;
  [[nodiscard]] std::vector<SourceLine> lines(StackId stack) const;

  std::vector<Function> functions{{}, {"[kernel]"}};
  std::vector<Call> calls{{}, {no_stack, 1}};
  /// Looks one node up in the debug information, which is slow. It may be empty.
  std::function<std::vector<SourceLine>(StackId)> look_up;
};

}  // namespace weir::watch
