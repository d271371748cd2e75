#include "watch/stacks/function_names.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "watch/wait_calls.hpp"

namespace weir::watch {
namespace {

std::string demangled(const std::string& symbol) {
  char* const text = symbol.starts_with("_Z")
                         ? abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr)
                         : nullptr;
  std::string name = text != nullptr ? text : symbol;
  std::free(text);
  return name;
}

/// The length of "operator<<" or "operator()" at the start; else 0.
std::size_t operator_length(std::string_view text) {
  constexpr std::string_view word = "operator";
  if (!text.starts_with(word)) return 0;
  if (text.starts_with("operator()") || text.starts_with("operator[]")) return word.size() + 2;
  return std::min(text.find_first_not_of("<>=-", word.size()), text.size());
}

std::string without_brackets(std::string_view text) {
  std::string kept;
  int depth = 0;
  while (!text.empty()) {
    const std::size_t whole = operator_length(text);
    const char letter = whole > 0 ? 'o' : text.front();
    if (letter == '<' || letter == '(' || letter == '[') ++depth;
    const std::size_t length = std::max<std::size_t>(whole, 1);
    if (depth == 0) kept += text.substr(0, length);
    if (letter == '>' || letter == ')' || letter == ']') depth = std::max(depth - 1, 0);
    text.remove_prefix(length);
  }
  return kept;
}

void erase_every(std::string& text, std::string_view part) {
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string::npos;) {
    text.erase(at, part.size());
  }
}

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](auto start) { return text.starts_with(start); });
}

}  // namespace

std::string_view without_suffix(std::string_view symbol) {
  // Go's names have dots of their own.
  for (const char* suffix :
       {"@", ".cold", ".isra.", ".constprop.", ".part.", ".lto_priv.", ".llvm.", ".localalias"}) {
    symbol = symbol.substr(0, symbol.find(suffix, 1));
  }
  return symbol;
}

std::string plain_name(std::string_view symbol) {
  std::string name = demangled(std::string{without_suffix(symbol)});
  if (!symbol.starts_with("_Z")) return name;
  erase_every(name, "(anonymous namespace)::");
  name = without_brackets(name);
  for (const char* qualifier : {" const", " volatile", " &&", " &"}) erase_every(name, qualifier);
  while (name.ends_with(' ')) name.pop_back();
  // A template's name begins with the type that it returns.
  name.erase(0, name.rfind(' ', name.find("operator ")) + 1);
  // Rust ends a name with its hash.
  constexpr std::size_t rust_hash = std::string_view{"::h0123456789abcdef"}.size();
  const std::size_t hash = name.rfind("::h");
  if (hash != std::string::npos && hash + rust_hash == name.size() &&
      name.find_first_not_of("0123456789abcdef", hash + 3) == std::string::npos) {
    name.resize(hash);
  }
  return name.empty() ? std::string{symbol} : name;
}

Author author_of(std::string_view name, std::string_view file_name) {
  const bool is_runtime_file = starts_with_any(
      file_name, {"libc.so", "libc-", "ld-", "libm.so", "libpthread", "librt.", "libstdc++",
                  "libc++", "libgcc_s", "libgomp", "libomp", "libatomic", "[vdso]"});
  if (is_runtime_file || name == "_start") return Author::runtime;
  if (starts_with_any(name, {"std::", "__gnu_cxx::", "__gthread", "core::", "alloc::"})) {
    return Author::standard_template;
  }
  // A static program has the C library inside.
  const bool is_of_c_library =
      starts_with_any(name, {"__", "_IO_", "pthread_", "clock_"}) || is_system_call(name);
  return is_of_c_library ? Author::runtime : Author::program;
}

}  // namespace weir::watch
