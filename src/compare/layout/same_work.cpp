#include "compare/layout/same_work.hpp"

#include <algorithm>
#include <tuple>

#include "core/text.hpp"

namespace weir::compare::layout {
namespace {

constexpr std::uint64_t cache_line = 64;
/// GCC puts tables of constants there, so only a change to the source moves one off it.
constexpr std::uint64_t table_alignment = 32;

/// __FILE__ differs between builds in two folders.
bool are_one_source(std::string_view one, std::string_view other) {
  const auto last_part = [](std::string_view path, char mark) {
    return path.substr(std::min(path.rfind(mark), path.size()));
  };
  const std::string_view name = last_part(one, '/');
  return name == last_part(other, '/') &&
         has_word(".c .cc .cpp .cxx .h .hh .hpp", last_part(name, '.'));
}

class PairedWalk {
 public:
  PairedWalk(const Both<UsedImage>& sides, bool has_threads)
      : sides_(sides), has_threads_(has_threads) {}

  /// Whether all that the two addresses lead to is alike. If not, nothing is remembered of it.
  bool pair(ImageAddress before, ImageAddress after) {
    std::set<Step> tried;
    pending_ = {{before, after, 0}};
    while (!pending_.empty()) {
      const Step step = pending_.back();
      pending_.pop_back();
      if (!done_.contains(step) && tried.insert(step).second && !take(step)) return false;
    }
    for (const auto& [one, other, bytes] : tried) {
      paired_.insert({map(0).function_at(one), map(1).function_at(other)});
    }
    done_.merge(tried);
    return true;
  }

  /// For a function that ran and that nothing refers to, whose place may have changed.
  bool find_twin(std::size_t side, const MappedFunction& function) {
    if (paired_.contains(&function)) return true;
    return std::ranges::any_of(map(1 - side).functions, [&](const MappedFunction& twin) {
      if (twin.code != function.code || !sides_.at(1 - side).has_run(&twin)) return false;
      return side == 0 ? pair(function.start, twin.start) : pair(twin.start, function.start);
    });
  }

 private:
  /// An address of each side, and the bytes of ImageReference.
  using Step = std::tuple<ImageAddress, ImageAddress, std::uint32_t>;

  [[nodiscard]] const CodeMap& map(std::size_t side) const { return sides_.at(side).map; }

  bool take(const Step& step) {
    const Both<ImageAddress> at{std::get<0>(step), std::get<1>(step)};
    const std::uint32_t bytes = std::get<2>(step);
    const Both<const ImageSection*> sections{map(0).image.section_at(at[0]),
                                             map(1).image.section_at(at[1])};
    // The end of a section, say.
    if (sections[0] == nullptr || sections[1] == nullptr) {
      return map(0).image.bytes_at(at[0]).empty() && map(1).image.bytes_at(at[1]).empty();
    }
    if (sections[0]->name != sections[1]->name && !(sections[0]->is_code && sections[1]->is_code)) {
      return false;
    }
    if (sections[0]->is_code) return bytes > 0 ? same_bytes(at, bytes) : same_code(at);
    if (bytes > 0) return same_bytes(at, bytes) && same_alignment(at, sections, bytes);
    return same_data(at, sections);
  }

  bool same_code(const Both<ImageAddress>& at) {
    const MappedFunction* one = map(0).function_at(at[0]);
    const MappedFunction* other = map(1).function_at(at[1]);
    if (!sides_[0].has_run(one) && !sides_[1].has_run(other)) return true;
    if (one == nullptr || other == nullptr || at[0] - one->start != at[1] - other->start) {
      return false;
    }
    if (at[0] != one->start) {
      pending_.emplace_back(one->start, other->start, 0);
      return true;
    }
    if (one->code != other->code || one->references.size() != other->references.size())
      return false;
    for (std::size_t index = 0; index < one->references.size(); ++index) {
      const ImageReference& first = one->references[index];
      const ImageReference& second = other->references[index];
      pending_.emplace_back(first.target, second.target, std::max(first.bytes, second.bytes));
    }
    return true;
  }

  bool same_data(const Both<ImageAddress>& at, const Both<const ImageSection*>& sections) {
    const auto table = map(0).jump_tables.find(at[0]);
    const auto other_table = map(1).jump_tables.find(at[1]);
    if (table != map(0).jump_tables.end() && other_table != map(1).jump_tables.end()) {
      return same_jumps(table->second, other_table->second);
    }
    const DataExtent one = sides_[0].extent_of(at[0], *sections[0]);
    const DataExtent other = sides_[1].extent_of(at[1], *sections[1]);
    if (one.text && other.text && are_one_source(*one.text, *other.text)) return true;
    const std::uint64_t size = std::min(one.likely_size, other.likely_size);
    // Were it an address a little before a table, that table would be as far from it on both sides.
    if (one.is_sure_text() && one.text == other.text && one.after != other.after) {
      return same_bytes(at, size);
    }
    // The same code reads past the shorter one only if something before that end has told it to.
    const std::uint64_t before = std::min(one.before, other.before);
    return same_bytes({at[0] - before, at[1] - before},
                      before + std::min(one.after, other.after)) &&
           (one.text || same_alignment(at, sections, size));
  }

  bool same_jumps(std::span<const ImageAddress> one, std::span<const ImageAddress> other) {
    for (std::size_t index = 0; index < std::min(one.size(), other.size()); ++index) {
      // At a function's end lies padding, or whatever comes next.
      const auto is_an_end = [&](std::size_t side, ImageAddress target) {
        const MappedFunction* last = map(side).function_at(target - 1);
        return last != nullptr && last->end == target;
      };
      if (is_an_end(0, one[index]) != is_an_end(1, other[index]) || !is_an_end(0, one[index]) ||
          (map(0).function_at(one[index]) != nullptr &&
           map(1).function_at(other[index]) != nullptr)) {
        pending_.emplace_back(one[index], other[index], 0);
      }
    }
    return one.size() == other.size();
  }

  bool same_bytes(const Both<ImageAddress>& at, std::uint64_t size) {
    const auto bytes_of = [&](std::size_t side, std::uint64_t from, std::uint64_t to) {
      const ImageBytes rest = map(side).image.bytes_at(at.at(side) + from);
      return rest.first(std::min<std::uint64_t>(rest.size(), to - from));
    };
    const auto slot_from = [&](std::size_t side, std::uint64_t from) {
      const auto& slots = map(side).image.slots;
      const auto slot = slots.lower_bound(at.at(side) + from);
      return slot == slots.end() ? size : std::min(slot->first - at.at(side), size);
    };
    for (std::uint64_t from = 0; from < size;) {
      const std::uint64_t to = slot_from(0, from);
      if (to != slot_from(1, from)) return false;
      if (!std::ranges::equal(bytes_of(0, from, to), bytes_of(1, from, to))) return false;
      if (to == size) break;
      const PointerSlot& one = map(0).image.slots.at(at[0] + to);
      const PointerSlot& other = map(1).image.slots.at(at[1] + to);
      if (one.symbol != other.symbol || one.addend != other.addend ||
          one.target.has_value() != other.target.has_value()) {
        return false;
      }
      if (one.target) pending_.emplace_back(*one.target, *other.target, 0);
      from = to + sizeof(ImageAddress);
    }
    return true;
  }

  [[nodiscard]] bool same_alignment(const Both<ImageAddress>& at,
                                    const Both<const ImageSection*>& sections,
                                    std::uint64_t size) const {
    if (!sections[0]->is_writable) {
      const bool is_table = size >= cache_line && sections[0]->name == ".rodata";
      return !is_table || (at[0] - at[1]) % table_alignment == 0;
    }
    if ((size < cache_line && !has_threads_) || (at[0] - at[1]) % cache_line == 0) return true;
    // Where a section lies, within what it asks for, is the linker's choice.
    return sections[0]->alignment == sections[1]->alignment &&
           (at[0] - sections[0]->start) % cache_line == (at[1] - sections[1]->start) % cache_line;
  }

  const Both<UsedImage>& sides_;
  bool has_threads_;
  std::vector<Step> pending_;
  std::set<Step> done_;
  /// Of both sides.
  std::unordered_set<const MappedFunction*> paired_;
};

/// Those that the loader calls.
std::vector<const MappedFunction*> initialisers_of(const CodeMap& map) {
  std::vector<const MappedFunction*> functions;
  for (const auto& [address, slot] : map.image.slots) {
    const ImageSection* section = map.image.section_at(address);
    if (section == nullptr || !section->name.ends_with("_array") || !slot.target) continue;
    functions.push_back(map.function_at(*slot.target));
  }
  return functions;
}

}  // namespace

bool does_same_work(const Both<UsedImage>& sides, bool has_threads) {
  const ElfImage& before = sides[0].map.image;
  const ElfImage& after = sides[1].map.image;
  if (!std::ranges::equal(before.thread_data, after.thread_data)) return false;
  PairedWalk walk(sides, has_threads);
  if (!walk.pair(before.entry, after.entry)) return false;
  for (const auto& [name, address] : before.exports) {
    const auto namesake = after.exports.find(name);
    if (namesake != after.exports.end() && !walk.pair(address, namesake->second)) return false;
  }
  const auto has_twin = [&](std::size_t side, const MappedFunction* function) {
    return !sides.at(side).has_run(function) || walk.find_twin(side, *function);
  };
  for (const std::size_t side : {0U, 1U}) {
    for (const MappedFunction* function : initialisers_of(sides.at(side).map)) {
      if (!has_twin(side, function)) return false;
    }
  }
  for (const std::size_t side : {0U, 1U}) {
    for (const MappedFunction& function : sides.at(side).map.functions) {
      if (!has_twin(side, &function)) return false;
    }
  }
  return true;
}

}  // namespace weir::compare::layout
