/// Finds the stages in a shell's text. This only names them: the shell runs the text as it is.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weir::pipeline::shell {

inline constexpr std::size_t max_script_stages = 256;
/// The kernel's limit for one argument.
inline constexpr std::size_t max_script_bytes = (128 << 10) - 1;
inline constexpr std::size_t max_nesting = 100;

struct StageText {
  /// As typed, on one line.
  std::string name;
  /// The last part of its first word after any assignments, such as "grep".
  std::string program;
  /// Its input or output may lead elsewhere than to its neighbour.
  bool redirects_input = false;
  bool redirects_output = false;
};

/// The stages of the one pipeline that is not nested in anything. Text with none, or with several,
/// is one stage. Throws InputError if it runs its one pipeline in the background, or is cut short.
std::vector<StageText> stages_of(std::string_view script);

}  // namespace weir::pipeline::shell
