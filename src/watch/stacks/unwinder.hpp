/// Turns registers and a copy of a stack into a node of a tree, and in the end names the nodes.
#pragma once

#include "watch/stacks/code_maps.hpp"

namespace weir::watch {

class Unwinder {
 public:
  CodeMaps& maps() { return *maps_; }

  /// With an empty copy, it gives the innermost frame alone.
  StackId unwind(int process, Registers registers, const StackCopy& stack);
  /// The kernel, called by that.
  StackId in_kernel(StackId caller) { return node_for(caller, {}); }

  /// Reads the symbols. The tree shares the open files, for its source lines.
  CallTree call_tree();

 private:
  struct Site {
    StackId caller = no_stack;
    CodePlace place;

    bool operator==(const Site&) const = default;
  };
  struct SiteHash {
    std::size_t operator()(const Site& site) const;
  };
  class Namer;

  StackId node_for(StackId caller, CodePlace place);
  std::optional<Registers> search_for_caller(int process, CodePlace callee, const Registers& now,
                                             const StackCopy& stack);

  std::shared_ptr<CodeMaps> maps_ = std::make_shared<CodeMaps>();
  /// It begins with no_stack and kernel_stack.
  std::vector<Site> sites_{{}, {}};
  std::unordered_map<Site, StackId, SiteHash> ids_{{{}, kernel_stack}};
  std::vector<CodePlace> frames_;
};

}  // namespace weir::watch
