#include "compare/layout/data_extent.hpp"

#include <algorithm>

namespace weir::compare::layout {
namespace {

/// For `table[i - 1]` a compiler takes an address a little before the table.
constexpr std::uint64_t most_bias = 64;
/// A shorter string may be some numbers of a table.
constexpr std::size_t shortest_sure_text = 4;

bool is_text_or_nul(std::uint8_t byte) {
  return byte == 0 || byte == '\033' || (byte >= '\t' && byte <= '\r') ||
         (byte >= ' ' && byte < 127);
}

}  // namespace

bool DataExtent::is_sure_text() const { return text && text->size() >= shortest_sure_text; }

UsedImage::UsedImage(const CodeMap& code, std::span<const ImageAddress> hits) : map(code) {
  for (const ImageAddress hit : hits) run_.insert(map.function_at(hit));
  for (const MappedFunction* function : run_) {
    for (const ImageReference& reference : function->references) {
      if (reference.bytes == 0) taken_.insert(reference.target);
    }
  }
}

bool UsedImage::has_run(const MappedFunction* function) const {
  return function != nullptr && (!function->has_frame || run_.contains(function));
}

ImageAddress UsedImage::next_referred(ImageAddress address, const ImageSection& section) const {
  ImageAddress end = section.end;
  if (const auto next = map.referred.upper_bound(address); next != map.referred.end()) {
    end = std::min(end, *next);
  }
  const auto object = map.image.objects.upper_bound(address);
  return object == map.image.objects.end() ? end : std::min(end, object->first);
}

std::optional<std::string_view> UsedImage::text_at(ImageAddress address,
                                                   const ImageSection& section) const {
  const ImageBytes bytes = map.image.bytes_at(address);
  const auto nul = std::ranges::find(bytes, 0);
  if (section.name != ".rodata" || nul == bytes.end()) return std::nullopt;
  const auto size = static_cast<std::size_t>(nul - bytes.begin());
  const ImageAddress end = next_referred(address + size, section);
  if (!std::ranges::all_of(bytes.first(end - address), is_text_or_nul)) return std::nullopt;
  return std::string_view{reinterpret_cast<const char*>(bytes.data()), size};
}

// What only code that did not run refers to may be the middle of the same table.
ImageAddress UsedImage::open_end(ImageAddress address, const ImageSection& section) const {
  const auto begins_another = [&](ImageAddress at) {
    return taken_.contains(at) || map.image.objects.contains(at) || map.jump_tables.contains(at) ||
           text_at(at, section).value_or("").size() >= shortest_sure_text;
  };
  ImageAddress end = next_referred(address, section);
  while (end < section.end && !begins_another(end)) end = next_referred(end, section);
  return end;
}

DataExtent UsedImage::extent_of(ImageAddress address, const ImageSection& section) const {
  const auto& objects = map.image.objects;
  const auto next = objects.upper_bound(address);
  DataExtent extent{.likely_size = next_referred(address, section) - address};
  ImageAddress end = 0;
  if (next != objects.begin() && address < std::prev(next)->second) {
    extent.before = address - std::max(std::prev(next)->first, section.start);
    end = std::prev(next)->second;
    extent.likely_size = end - std::prev(next)->first;
  } else if ((extent.text = text_at(address, section))) {
    end = next_referred(address + extent.text->size(), section);
  } else {
    end = section.bytes.empty() ? address : open_end(address, section);
  }
  // A class's table of functions is always taken past its start.
  const bool may_be_biased = !objects.contains(address) && !map.image.slots.contains(address);
  if (may_be_biased && next != objects.end() && next->first - address <= most_bias) {
    end = std::max(end, next->second);
  }
  extent.after = std::min(end, section.end) - address;
  return extent;
}

}  // namespace weir::compare::layout
