#include "core/flag_name.hpp"

#include <algorithm>

namespace weir {
namespace {

Spelling spelling_here = Spelling::plain;

}  // namespace

std::string spell(std::string_view flag, Spelling spelling) {
  if (spelling == Spelling::plain || !flag.starts_with("--")) return std::string{flag};
  std::string name = flag.starts_with("--benchmark_") || flag == "--v" ? "" : "weir_";
  name += flag.substr(2);
  std::ranges::replace(name, '-', '_');
  if (spelling == Spelling::prefixed) return "--" + name;
  for (char& letter : name) {
    if (letter >= 'a' && letter <= 'z') letter = static_cast<char>(letter - 'a' + 'A');
  }
  return name;
}

std::string flag_name(std::string_view flag) { return spell(flag, spelling_here); }

void name_flags_as(Spelling spelling) { spelling_here = spelling; }

}  // namespace weir
