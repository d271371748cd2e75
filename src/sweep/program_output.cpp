#include "sweep/program_output.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

#include <fmt/core.h>

#include <weir/report.hpp>

namespace weir::sweep {
namespace {

constexpr std::size_t max_word = 200;
constexpr std::string_view blanks = " \t";

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// "TX complete:" becomes "tx_complete_".
std::string prefix_of(std::string_view label) {
  std::string prefix;
  for (const char letter : label) {
    const char lower = static_cast<char>(letter | 0x20);
    if (is_digit(letter) || (lower >= 'a' && lower <= 'z')) {
      prefix += lower;
    } else if (!prefix.empty() && !prefix.ends_with('_')) {
      prefix += '_';
    }
  }
  return prefix.empty() || prefix.ends_with('_') ? prefix : prefix + '_';
}

bool is_name_letter(char letter) {
  return letter > ' ' && letter < 0x7F &&
         std::string_view{"=:,;"}.find(letter) == std::string::npos;
}

/// Null for anything but a plain number.
Value parse_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  const auto fills = [&](auto& number) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    return error == std::errc{} && end == text.end();
  };
  if (std::int64_t whole = 0; fills(whole)) return whole;
  if (double number = 0; fills(number)) return number;
  return {};
}

class Figures {
 public:
  void read_line(std::string_view line) {
    std::optional<std::string> prefix;
    for (std::size_t equals = 0; (equals = line.find('=')) != std::string_view::npos;) {
      std::string_view before = line.substr(0, equals);
      line.remove_prefix(equals + 1);
      // "a = 1" is a pair, but in "a= b=1" the first has no value.
      if (const std::size_t end = before.find_last_not_of(blanks) + 1; end < before.size()) {
        before = before.substr(0, end);
        line.remove_prefix(std::min(line.find_first_not_of(blanks), line.size()));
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
      const Value number = parse_number(text);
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
          "The program gave {}{} more than one value; the last one counts.", changed.front(),
          changed.size() > 1 ? fmt::format(" and {} more", changed.size() - 1) : ""));
    }
    return run;
  }

 private:
  struct Figure {
    std::string key;
    std::string_view text;
    bool has_changed = false;
  };

  /// Up to a blank, or to a comma or semicolon that is not inside a number.
  static std::string_view take_value(std::string_view& line) {
    std::size_t end = 0;
    for (; end < line.size() && blanks.find(line[end]) == std::string_view::npos; ++end) {
      const bool separates = line[end] == ',' || line[end] == ';';
      if (separates && (end + 1 == line.size() || !is_digit(line[end + 1]))) break;
    }
    const std::string_view value = line.substr(0, end);
    line.remove_prefix(end);
    return value;
  }

  void add(std::string key, std::string_view text) {
    if (key.size() > max_word || text.size() > max_word) return;
    const auto known = positions_.find(key);
    if (known != positions_.end()) {
      Figure& figure = figures_[known->second];
      figure.has_changed = figure.has_changed || figure.text != text;
      figure.text = text;
      return;
    }
    // A word, as in "mode=fast", is no figure. "12ms" was meant as one.
    if (text.empty() || (!is_digit(text.front()) && parse_number(text).is_null())) return;
    if (figures_.size() == max_program_metrics) {
      throw InputError(fmt::format("it has over {} different names", max_program_metrics));
    }
    positions_[key] = figures_.size();
    figures_.push_back({std::move(key), text});
  }

  std::vector<Figure> figures_;
  std::map<std::string, std::size_t> positions_;
};

/// From the first line that opens an object, since programs greet before they report.
std::string_view json_part(std::string_view output) {
  if (output.starts_with('{')) return output;
  const std::size_t start = output.find("\n{");
  return start == std::string_view::npos ? "" : output.substr(start + 1);
}

}  // namespace

std::vector<Run> read_program_output(std::string_view output) {
  if (output.starts_with("\xEF\xBB\xBF")) output.remove_prefix(3);
  const std::string_view json = json_part(output);
  const bool is_google = json.find("\"benchmarks\"") != std::string_view::npos;
  if (is_google || json.find("\"schema_version\"") != std::string_view::npos) {
    Result result = is_google ? from_google_benchmark(json) : from_json(json);
    if (result.runs.empty()) throw InputError("it lists no benchmark");
    return std::move(result.runs);
  }
  Figures figures;
  while (!output.empty()) {
    const std::size_t end = std::min(output.find_first_of("\r\n"), output.size());
    figures.read_line(output.substr(0, end));
    output.remove_prefix(std::min(end + 1, output.size()));
  }
  return {figures.run()};
}

std::vector<Run> read_failed_suite(std::string_view output) try {
  std::vector<Run> runs = read_program_output(output);
  if (std::ranges::count(runs, Status::failed, &Run::status) == 0) runs.clear();
  return runs;
} catch (const InputError&) {
  return {};
}

}  // namespace weir::sweep
