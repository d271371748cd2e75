#include <weir/profile.hpp>

#include <fmt/format.h>

#include "profile/kind/keys.hpp"
#include "report/one_line.hpp"

namespace weir {

std::string to_folded(const Run& run) {
  const profile::ProfileKind& keys = profile::profile_kind();
  std::string text;
  for (const auto& [root, stacks] : {std::pair{"critical path", keys.path_stacks.of(run)},
                                     std::pair{"on CPU", keys.cpu_stacks.of(run)}}) {
    for (const Node stack : stacks) {
      const double microseconds = 1e6 * keys.stack.length.in(stack).value_or(0);
      if (microseconds < 1) continue;
      text += fmt::format("{};{} {:.0f}\n", root, report::one_line(keys.stack.frames.in(stack)),
                          microseconds);
    }
  }
  return text;
}

}  // namespace weir
