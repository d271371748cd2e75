#include "watch/stacks/unwinder.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "watch/stacks/function_names.hpp"

namespace weir::watch {
namespace {

constexpr std::size_t deepest_stack = 128;
/// About 30 MB. Past it, a new stack keeps the innermost frames that are known by themselves.
constexpr std::size_t most_call_sites = 400'000;
/// A look-up reads a whole unit of the debug information, which may take milliseconds.
constexpr std::size_t most_inline_look_ups = 200;

/// Compilers inline whole programs into these, whose names tell nothing.
bool is_mere_entry(std::string_view name) {
  return name == "main" || name.ends_with("::_M_run") || name.ends_with("::_M_invoke") ||
         name.ends_with("__thread_proxy") || name.ends_with("}::operator()");
}

/// The outermost of the inlined calls that has a name and is the program's; else the last line.
std::size_t own_inlined_call(const std::vector<SourceLine>& lines) {
  for (std::size_t index = lines.size() - 1; index-- > 0;) {
    const std::string& function = lines[index].function;
    if (lines[index].is_of_the_system()) continue;
    if (!function.empty() && !function.starts_with("operator()")) return index;
  }
  return lines.size() - 1;
}

}  // namespace

std::size_t Unwinder::SiteHash::operator()(const Site& site) const {
  constexpr std::size_t scatter = 0x9E3779B97F4A7C15;
  return (site.caller * scatter + site.place.address) ^ std::hash<void*>{}(site.place.file);
}

StackId Unwinder::node_for(StackId caller, CodePlace place) {
  const Site site{caller, place};
  if (const auto known = ids_.find(site); known != ids_.end()) return known->second;
  if (sites_.size() >= most_call_sites && caller != no_stack) return node_for(no_stack, place);
  if (sites_.size() >= 2 * most_call_sites) return no_stack;
  sites_.push_back(site);
  return ids_[site] = static_cast<StackId>(sites_.size() - 1);
}

/// /proc does not give the frame pointer. So the caller is the first word on the stack that follows
/// a call, unless that call is plainly of another function.
std::optional<Registers> Unwinder::search_for_caller(int process, CodePlace callee,
                                                     const Registers& now, const StackCopy& stack) {
  const std::uint64_t start = callee.file->function_at(callee.address).start;
  for (std::uint64_t slot = now.stack + 8;; slot += 8) {
    const std::optional<std::uint64_t> word = stack.word_at(slot);
    if (!word) return std::nullopt;
    // The caller's frame pointer is saved just below its return address, at a multiple of 16.
    const CodePlace place = maps_->place_of(process, *word & code_address_bits);
    if (place.file == nullptr || slot % 16 != 8) continue;
    const auto call = call_before(place.file->code_around(place.address));
    if (!call) continue;
    const std::uint64_t target =
        place.address + static_cast<std::uint64_t>(call->distance.value_or(0));
    const bool is_stub = place.file != callee.file && place.file->function_at(target).name.empty();
    if (!call->distance || is_stub || (place.file == callee.file && target == start)) {
      return Registers{*word & code_address_bits, slot + 8, stack.word_at(slot - 8)};
    }
  }
}

StackId Unwinder::unwind(int process, Registers registers, const StackCopy& stack) {
  frames_.clear();
  // A return address may be the first of the next function.
  for (std::uint64_t back = 0; frames_.size() < deepest_stack;) {
    const CodePlace place = maps_->place_of(process, registers.code - back);
    if (place.file == nullptr) break;
    frames_.push_back(place);
    if (stack.bytes.empty()) break;
    const FrameRule& rule = place.file->rule_at(place.address);
    back = rule.is_of_signal() ? 0 : 1;
    const std::optional<Registers> caller =
        rule.needs_frame_pointer() && !registers.frame
            ? search_for_caller(process, place, registers, stack)
            : rule.caller_of(registers, stack);
    if (!caller) break;
    registers = *caller;
  }
  StackId node = no_stack;
  for (const auto& frame : std::views::reverse(frames_)) node = node_for(node, frame);
  return node;
}

/// Finds what lies at each place once.
class Unwinder::Namer {
 public:
  struct Found {
    FunctionId function = no_function;
    /// What was inlined into a mere entry.
    FunctionId inlined = no_function;
    bool spins = false;
  };

  explicit Namer(CallTree& tree) : tree_(tree) {}

  const Found& at(CodePlace place) {
    const auto [entry, is_new] = places_.try_emplace({no_stack, place});
    if (is_new) entry->second = find(*place.file, place.address);
    return entry->second;
  }

 private:
  Found find(CodeFile& file, std::uint64_t address) {
    const Symbol symbol = file.function_at(address);
    const std::string identity = !symbol.name.empty() ? std::string{without_suffix(symbol.name)}
                                 : symbol.start != 0
                                     ? fmt::format("{}+{:#x}", file.name(), symbol.start)
                                     : std::string{file.name()};
    Found found{function_for(file, identity, symbol.start), no_function,
                is_in_spin_loop(file.code_around(address))};
    const CallTree::Function& function = tree_.functions[found.function];
    if (function.author == Author::runtime || !is_mere_entry(function.name) ||
        ++look_ups_ > most_inline_look_ups) {
      return found;
    }
    const std::vector<SourceLine> lines = file.lines_at(address);
    if (lines.size() > 1 && own_inlined_call(lines) + 1 < lines.size()) {
      const std::string& name = lines[own_inlined_call(lines)].function;
      found.inlined = function_for(file, name.substr(0, name.find('<', 1)), symbol.start);
    }
    return found;
  }

  FunctionId function_for(CodeFile& file, const std::string& identity, std::uint64_t start) {
    const auto next = static_cast<FunctionId>(tree_.functions.size());
    const auto [entry, is_new] = functions_.try_emplace({&file, identity}, next);
    if (is_new) {
      const std::string name = plain_name(identity);
      tree_.functions.push_back({name, author_of(name, file.name()), file.path(), start});
    }
    return entry->second;
  }

  CallTree& tree_;
  std::unordered_map<Site, Found, SiteHash> places_;
  std::map<std::pair<CodeFile*, std::string>, FunctionId> functions_;
  std::size_t look_ups_ = 0;
};

CallTree Unwinder::call_tree() {
  enum class Part { whole, inlined, entry };
  CallTree tree;
  Namer namer{tree};
  tree.calls.resize(sites_.size(), tree.calls[kernel_stack]);
  std::vector<std::pair<CodePlace, Part>> places(sites_.size());
  for (StackId id = kernel_stack; id < sites_.size(); ++id) {
    const auto& [caller, place] = sites_[id];
    tree.calls[id].caller = caller;
    if (place.file == nullptr) continue;
    const Namer::Found& found = namer.at(place);
    tree.calls[id] = {caller, found.function, found.spins};
    places[id] = {place, Part::whole};
    if (found.inlined == no_function) continue;
    tree.calls.push_back({caller, found.function});
    places.emplace_back(place, Part::entry);
    tree.calls[id] = {static_cast<StackId>(tree.calls.size() - 1), found.inlined, found.spins};
    places[id].second = Part::inlined;
  }
  tree.look_up = [files = maps_, places = std::move(places)](StackId id) {
    const auto& [place, part] = places[id];
    if (place.file == nullptr) return std::vector<SourceLine>{};
    std::vector<SourceLine> lines = place.file->lines_at(place.address);
    if (part == Part::inlined) lines.resize(own_inlined_call(lines) + 1);
    if (part == Part::entry) lines = {lines.back()};
    for (SourceLine& line : lines) {
      line.function.resize(std::min(line.function.size(), line.function.find('<', 1)));
    }
    return lines;
  };
  return tree;
}

}  // namespace weir::watch
