#include "sweep/program_output.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include <weir/report.hpp>

#include "core/text.hpp"
#include "report/json.hpp"
#include "report/model/quantity.hpp"
#include "report/result_text.hpp"

namespace weir::sweep {
namespace {

constexpr std::size_t max_word = 200;
constexpr std::string_view blanks = " \t";

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool is_letter(char letter) { return (letter | 0x20) >= 'a' && (letter | 0x20) <= 'z'; }

std::string_view without_indent(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(blanks), text.size()));
}

/// Drops a terminal's control sequences: ESC, "[", parameters, and a final byte.
std::string without_colours(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; (at = text.find("\033[")) != std::string_view::npos;) {
    plain += text.substr(0, at);
    for (at += 2; at < text.size() && text[at] >= ' ' && text[at] < '@';) ++at;
    if (at < text.size() && text[at] >= '@') ++at;
    text.remove_prefix(at);
  }
  return plain += text;
}

/// "TX complete:" becomes "tx_complete_".
std::string prefix_of(std::string_view label) {
  std::string prefix;
  for (const char letter : label) {
    if (is_digit(letter) || is_letter(letter)) {
      prefix += static_cast<char>(letter | 0x20);
    } else if (!prefix.empty() && !prefix.ends_with('_')) {
      prefix += '_';
    }
  }
  return prefix.empty() || prefix.ends_with('_') ? prefix : prefix + '_';
}

/// Any letter of UTF-8 counts, or "lat_µs" would be read as "lat_s".
bool is_name_letter(char letter) {
  return static_cast<unsigned char>(letter) > ' ' &&
         std::string_view{"=:,;\x7F"}.find(letter) == std::string::npos;
}

/// Null for anything but a plain number.
Value plain_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  if (const auto whole = parse_number<std::int64_t>(text)) return *whole;
  if (const auto number = parse_number<double>(text)) return *number;
  return {};
}

/// A word, as in "mode=fast", is no figure. "12ms" and "nan ms" were meant as one.
bool is_meant_as_figure(std::string_view text) {
  const std::size_t first = text.find_first_not_of("+-.");
  return (first != std::string_view::npos && is_digit(text[first])) ||
         !plain_number(text.substr(0, text.find_first_of(blanks))).is_null();
}

/// Up to a blank, or to a comma or semicolon that is not inside a number.
std::string_view first_word(std::string_view line) {
  std::size_t end = 0;
  for (; end < line.size() && blanks.find(line[end]) == std::string_view::npos; ++end) {
    const bool separates = line[end] == ',' || line[end] == ';';
    if (separates && (end + 1 == line.size() || !is_digit(line[end + 1]))) break;
  }
  return line.substr(0, end);
}

/// Whether the text after a number opens with what may be its unit, or more of its digits.
bool continues_a_number(std::string_view rest) {
  const std::string_view word = first_word(rest);
  const bool is_name = word.find('=') != std::string_view::npos || word.ends_with(':') ||
                       without_indent(rest.substr(word.size())).starts_with('=');
  if (word.empty() || is_name) return false;
  const auto begins_a_unit = [](char byte) {
    return is_letter(byte) || byte == '%' || byte == '/' || (byte & 0x80) != 0;
  };
  if (word.size() > 1 && (word[0] == '(' || word[0] == '[')) return begins_a_unit(word[1]);
  return is_digit(word[0]) || begins_a_unit(word[0]);
}

/// A number keeps what follows it, as in "900 us" and "1 234", so that it is not misread.
std::string_view take_value(std::string_view& line) {
  constexpr std::size_t enough_to_quote = 40;
  std::string_view word = first_word(line);
  std::size_t end = word.size();
  do {
    const std::string_view rest = without_indent(line.substr(end));
    if (!is_meant_as_figure(word) || !continues_a_number(rest)) break;
    word = first_word(rest);
    end = line.size() - rest.size() + word.size();
  } while (end < enough_to_quote);
  const std::string_view value = line.substr(0, end);
  line.remove_prefix(end);
  return value;
}

class PairReader {
 public:
  void read_line(std::string_view line) {
    std::optional<std::string> prefix;
    for (std::size_t equals = 0; (equals = line.find('=')) != std::string_view::npos;) {
      std::string_view before = line.substr(0, equals);
      line.remove_prefix(equals + 1);
      // "a = 1" is a pair, but in "a= b=1" the first has no value.
      if (const std::size_t end = before.find_last_not_of(blanks) + 1; end < before.size()) {
        before = before.substr(0, end);
        line = without_indent(line);
      }
      const auto name = std::find_if_not(before.rbegin(), before.rend(), is_name_letter).base();
      const std::string_view value = take_value(line);
      if (name == before.end()) continue;
      if (!prefix) prefix = prefix_of({before.begin(), name});
      if (prefix->size() > max_word) return;
      add(*prefix + std::string{name, before.end()}, value);
    }
  }

  [[nodiscard]] Run run() const {
    Run run{.kind = "program"};
    std::vector<std::string_view> changed;
    for (const auto& [key, text, has_changed] : figures_) {
      const Value number = plain_number(text);
      if (number.is_null()) {
        run.metrics.set_absent(key, fmt::format("\"{}\" is not a plain number", text));
      } else {
        run.metrics.set(key, number);
      }
      if (has_changed) changed.push_back(key);
    }
    if (run.metrics.values().empty()) {
      throw InputError("it has no name=number pair, and is not Google Benchmark's JSON");
    }
    if (!changed.empty()) {
      run.notes.push_back(fmt::format(
          "The program gave several values for {}{}; the last one counts.", changed.front(),
          changed.size() > 1 ? " and " + report::counted(changed.size() - 1, "other name") : ""));
    }
    return run;
  }

 private:
  struct Figure {
    std::string key;
    std::string_view text;
    bool has_changed = false;
  };

  void add(std::string key, std::string_view text) {
    if (key.size() > max_word || text.size() > max_word) return;
    const auto known = positions_.find(key);
    if (known != positions_.end()) {
      Figure& figure = figures_[known->second];
      figure.has_changed = figure.has_changed || figure.text != text;
      figure.text = text;
      return;
    }
    if (!is_meant_as_figure(text)) return;
    if (figures_.size() == max_program_metrics) {
      throw InputError(fmt::format("it has over {} different names", max_program_metrics));
    }
    positions_[key] = figures_.size();
    figures_.push_back({std::move(key), text});
  }

  std::vector<Figure> figures_;
  std::map<std::string, std::size_t> positions_;
};

}  // namespace

std::vector<Run> read_program_output(std::string_view output) {
  const std::string plain = json::valid_utf8(without_colours(output));
  output = without_bom(plain);
  if (const std::string_view json = report::json_part(output); !json.empty()) {
    const bool is_google = json.find("\"benchmarks\"") != std::string_view::npos;
    Result result = is_google ? from_google_benchmark(json) : from_json(json);
    if (result.runs.empty()) throw InputError("it lists no benchmark");
    return std::move(result.runs);
  }
  // The counters in its rows would pass for pairs, labelled with the row's times.
  report::refuse_google_table(output);
  PairReader figures;
  for (const std::string_view line : split(output, "\r\n")) figures.read_line(line);
  return {figures.run()};
}

std::vector<Run> read_failed_suite(std::string_view output) try {
  std::vector<Run> runs = read_program_output(output);
  if (std::ranges::count(runs, Status::valid, &Run::status) == std::ssize(runs)) runs.clear();
  return runs;
} catch (const InputError&) {
  return {};
}

}  // namespace weir::sweep
