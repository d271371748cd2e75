#include "watch/stacks/call_tree.hpp"

namespace weir::watch {

StackId CallTree::own_call(StackId stack) const {
  StackId best = stack;
  for (; stack != no_stack; stack = calls[stack].caller) {
    if (function_at(stack).author < function_at(best).author) best = stack;
  }
  return best;
}

std::vector<std::string> CallTree::names(StackId stack) const {
  std::vector<std::string> all;
  for (; stack != no_stack; stack = calls[stack].caller) all.push_back(function_at(stack).name);
  return all;
}

std::vector<SourceLine> CallTree::lines(StackId stack) const {
  std::vector<SourceLine> all;
  for (; stack != no_stack; stack = calls[stack].caller) {
    const Function& function = function_at(stack);
    // The C library's debug file alone takes a tenth of a second to unpack.
    const bool is_wanted = look_up && function.author != Author::runtime;
    std::vector<SourceLine> found = is_wanted ? look_up(stack) : std::vector<SourceLine>{};
    if (found.empty()) found.emplace_back();
    found.back().function = function.name;
    all.insert(all.end(), found.begin(), found.end());
  }
  return all;
}

}  // namespace weir::watch
