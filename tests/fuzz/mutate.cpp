#include "mutate.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace weir::fuzz {
namespace {

constexpr std::size_t npos = std::string_view::npos;
constexpr std::string_view digits = "0123456789";

// clang-format off
constexpr std::array numbers{
    "0", "1", "2", "3", "-1", "0.0", "-0.0", "0.5", "100", "255", "65535", "65536", "2147483647",
    "2147483648", "4294967296", "9007199254740993", "4611686018427387904", "9223372036854775807",
    "-9223372036854775808", "18446744073709551615", "1e-9", "1e19", "1e154", "1.7e308", "-1.7e308",
    "1e-308", "5e-324", "NaN", "nan", "inf"};
constexpr std::array values{
    "null", "true", "false", "0", "-1", "1.5", "1e300", "[]", "{}", "[[]]", "[{}]", "[0]", "[null]",
    "\"\"", "\"x\"", "\"=1,\\\"|\\n\\u001b[2J\\u009b\\u0000\"", "\"</script><injected>{{title}}\""};
// clang-format on

class Mutator {
 public:
  Mutator(std::string& text, std::mt19937& random, std::span<const std::string> words)
      : text_(text), random_(random), words_(words) {}

  void change() {
    const std::size_t kind = below(16);
    if (kind < 5) return replace(number(), one_of(numbers));
    if (kind < 6) return replace(number(), part(number()));
    if (kind < 8) return replace(name(), word());
    if (kind < 10) return replace(value(), one_of(values));
    if (kind < 11) return replace(value(), part(value()));
    if (kind < 12) return replace({after("{"), 0}, '"' + word() + "\": " + some_value() + ',');
    if (kind < 15) {
      const Span span = below(2) == 0 ? item() : line();
      return replace(span, kind < 14 ? "" : part(span) + part(span));
    }
    replace({below(text_.size()), below(2)}, std::string(1, static_cast<char>(random_())));
  }

 private:
  struct Span {
    std::size_t at;
    std::size_t size;
  };

  std::size_t below(std::size_t limit) { return limit == 0 ? 0 : random_() % limit; }
  std::string one_of(const auto& choices) { return choices[below(choices.size())]; }
  [[nodiscard]] std::string part(Span span) const { return text_.substr(span.at, span.size); }
  void replace(Span span, const std::string& with) { text_.replace(span.at, span.size, with); }

  std::string word() { return words_.empty() || below(2) == 0 ? part(name()) : one_of(words_); }
  std::string some_value() { return below(2) == 0 ? one_of(values) : part(value()); }

  /// The place after one of these marks, or the start.
  std::size_t after(std::string_view marks) {
    const std::size_t found = text_.find_first_of(marks, below(text_.size()));
    return found == npos ? 0 : found + 1;
  }
  Span run_of(std::string_view letters, std::size_t within) {
    const std::size_t first = text_.find_last_not_of(letters, within) + 1;
    if (first > within) return {within, 0};
    return {first, std::min(text_.find_first_not_of(letters, within), text_.size()) - first};
  }
  Span run_around(std::string_view marks, std::string_view letters) {
    return run_of(letters, std::max<std::size_t>(after(marks), 1) - 1);
  }

  Span number() { return run_around(digits, "0123456789.e+-"); }
  Span name() { return run_around("aeiou", "abcdefghijklmnopqrstuvwxyz0123456789_-"); }
  Span line() {
    const std::size_t at = after("\n");
    return {at, text_.find('\n', at) + 1 - at};
  }

  /// Up to the comma, line end or bracket that ends what begins `at`.
  [[nodiscard]] Span balanced_from(std::size_t at) const {
    std::size_t end = at;
    bool quoted = false;
    for (int depth = 0; end < text_.size(); ++end) {
      const char byte = text_[end];
      quoted = quoted != (byte == '"');
      if (quoted) continue;
      if (byte == '[' || byte == '{') ++depth;
      if ((byte == ']' || byte == '}') && depth-- == 0) break;
      if ((byte == ',' || byte == '\n') && depth == 0) break;
    }
    return {at, end - at};
  }
  Span value() { return balanced_from(after(text_.find(':') == npos ? "=[," : ":=[")); }
  /// A member of a list or an object, with the comma before it.
  Span item() {
    const std::size_t comma = std::max<std::size_t>(after(","), 1) - 1;
    const Span rest = balanced_from(std::min(text_.find_first_not_of(", \n", comma), text_.size()));
    return {comma, rest.at + rest.size - comma};
  }

  std::string& text_;
  std::mt19937& random_;
  std::span<const std::string> words_;
};

}  // namespace

void mutate(std::string& text, std::mt19937& random, std::span<const std::string> words) {
  Mutator{text, random, words}.change();
}

}  // namespace weir::fuzz
