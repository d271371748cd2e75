#include "report/result_text.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "core/require.hpp"
#include "core/text.hpp"

namespace weir::report {
namespace {

/// What people take for a result, by how it begins.
constexpr std::array<std::pair<std::string_view, std::string_view>, 5> mistaken_files{{
    {"input,kind,name,", "it is a report in CSV; give the result that it was made from"},
    {"<!", "it is a web page; give the result that it was made from"},
    {"\177ELF", "it is a program; run it with --out FILE.json or --benchmark_out=FILE.json"},
    {"\037\213", "it is compressed; unpack it with gunzip"},
    {"PK\003\004", "it is a zip archive; unpack it with unzip"},
}};

}  // namespace

std::string as_utf8(std::string bytes) {
  if (!bytes.starts_with("\xFF\xFE") && !bytes.starts_with("\xFE\xFF")) return bytes;
  // Two bytes of UTF-16 are at most three of UTF-8.
  std::string text(bytes.size() / 2 * 3, '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t left = bytes.size();
  std::size_t room = text.size();
  if (iconv_t converter = iconv_open("UTF-8", "UTF-16");
      reinterpret_cast<std::intptr_t>(converter) != -1) {
    iconv(converter, &from, &left, &to, &room);
    iconv_close(converter);
  }
  text.resize(text.size() - room);
  require(left == 0 && text.find('\0') == std::string::npos,
          "it is UTF-32, or UTF-16 that cannot be read; save it as UTF-8");
  return text;
}

std::string_view json_part(std::string_view text) {
  const std::size_t start = text.starts_with('{') ? 0 : text.find("\n{");
  const std::string_view part = text.substr(std::min(start, text.size()));
  const auto has = [&](std::string_view key) { return part.find(key) != std::string_view::npos; };
  return has("\"benchmarks\"") || has("\"schema_version\"") ? part : "";
}

void refuse_google_table(std::string_view text) {
  constexpr std::array<std::string_view, 4> heading{"Benchmark", "Time", "CPU", "Iterations"};
  for (const std::string_view line : split(text, "\r\n")) {
    const bool is_csv = line.starts_with("name,iterations,real_time,");
    if (!is_csv && !trimmed(line).starts_with(heading.front())) continue;
    const std::vector<std::string_view> words = split(line);
    if (!is_csv && std::ranges::search(words, heading).empty()) continue;
    throw InputError(fmt::format(
        "it is Google Benchmark's {}; run the program with --benchmark_format=json, or with "
        "--benchmark_out=FILE.json for a file",
        is_csv ? "CSV" : "console table"));
  }
}

std::string json_of_file(std::string bytes) {
  const std::string whole = as_utf8(std::move(bytes));
  const std::string_view text = without_bom(whole);
  for (const auto& [beginning, advice] : mistaken_files) {
    require(!text.starts_with(beginning), std::string{advice});
  }
  if (const std::string_view part = json_part(text); !part.empty()) {
    const auto lines = std::count(text.data(), part.data(), '\n');
    return std::string(static_cast<std::size_t>(lines), '\n') += part;
  }
  refuse_google_table(text);
  require(text.find('\0') == std::string_view::npos,
          "it has zero bytes, as UTF-16 or a damaged file has; a result is JSON in UTF-8");
  // The parser has the better message for these.
  if (trimmed(text).find_first_of("{[") == 0 || trimmed(text).empty()) return std::string{text};
  throw InputError(
      "it is not JSON; save a result with --out FILE.json, or Google Benchmark's with "
      "--benchmark_out=FILE.json");
}

}  // namespace weir::report
