/// Decides which stage each of the shell's children is. Some stages end before they are seen, and
/// some children belong to other commands, so their order alone cannot tell. It is pure.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "pipeline/shell/script.hpp"

namespace weir::pipeline::shell {

/// Where a child's input comes from, or its output goes.
struct StreamEnd {
  enum class Kind {
    unknown,  ///< Closed or hidden, or a pipe that the shell itself still holds.
    pipe,     ///< One that the shell made for it.
    other,
  };

  Kind kind = Kind::unknown;
  /// As /proc names it: "pipe:[4026]".
  std::string file;
};

struct ShellChild {
  StreamEnd input;
  StreamEnd output;
  /// The name of its program; empty while it is the shell's.
  std::string program;
  std::optional<std::size_t> stage;
};

bool are_joined(const ShellChild& writer, const ShellChild& reader);

/// `children` are in the order of their birth. Gives a stage to each that can only be that one.
void place(std::span<ShellChild* const> children, std::span<const StageText> stages);

}  // namespace weir::pipeline::shell
