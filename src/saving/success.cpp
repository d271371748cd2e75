// How well a result went: one in memory, or one in a file of any format that Weir writes.

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <boost/crc.hpp>

#include <weir/report.hpp>

#include "core/descriptor.hpp"
#include "core/text.hpp"
#include "report/file.hpp"
#include "report/kinds.hpp"
#include "saving/earlier.hpp"

namespace weir::saving {
namespace {

/// A larger file is judged by its two ends: a fleet's can have gigabytes.
constexpr std::size_t most_read_bytes = std::size_t{8} << 20;
/// More than a report's last line and its comment have.
constexpr std::size_t ending_bytes = 4096;
constexpr std::string_view seal_opening = "\n<!-- Weir replaces this file unless it is edited: ";

struct FileText {
  [[nodiscard]] bool has(std::string_view part) const { return text.find(part) != text.npos; }
  [[nodiscard]] std::string_view first_line() const {
    return {text.begin(), std::ranges::find(text, '\n')};
  }

  std::string text;
  /// Whether the middle of the file is missing from it.
  bool is_abridged = false;
};

/// Empty if it may not be read.
FileText text_in(const std::filesystem::path& file) {
  const Descriptor opened(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
  if (!opened && errno == EACCES) return {};
  const std::string what = report::cannot_write(file);
  const auto size =
      static_cast<std::size_t>(checked(::lseek(checked(opened.get(), what), 0, SEEK_END), what));
  const auto part = [&](std::size_t from, std::size_t bytes) {
    std::string text(bytes, '\0');
    const ssize_t got = ::pread(opened.get(), text.data(), bytes, static_cast<off_t>(from));
    text.resize(static_cast<std::size_t>(checked(got, what)));
    return text;
  };
  if (size <= most_read_bytes) return {part(0, size)};
  return {part(0, most_read_bytes - ending_bytes) + part(size - ending_bytes, ending_bytes), true};
}

Success success_from(bool has_failure, bool has_invalid, bool has_figures) {
  if (has_failure) return has_figures ? Success::partial : Success::none;
  return has_invalid ? Success::doubtful : Success::whole;
}

/// Whether the text has the name of a kind's `bad_ending` between these two.
bool names_bad_ending(std::string_view text, std::string_view before, std::string_view after) {
  return std::ranges::any_of(report::known_kinds(), [&](const report::KnownKind& kind) {
    return kind.bad_ending != nullptr &&
           text.find(fmt::format("{}{}{}", before, kind.bad_ending->name, after)) != text.npos;
  });
}

std::optional<Success> as_document(const FileText& file) try {
  if (!trimmed(file.first_line()).starts_with('{') || !file.has("\"schema_version\""))
    return std::nullopt;
  if (!file.is_abridged) return success_of(from_json(file.text));
  if (file.text.find('"') != file.text.find("\"schema_version\": 1,") || !file.has("\"runs\": [")) {
    return std::nullopt;
  }
  return success_from(names_bad_ending(file.text, "\"", "\": true"), false, true);
} catch (const InputError&) {
  return std::nullopt;
}

/// A line that someone has added seldom has a field for each heading.
bool has_even_rows(std::string_view csv) {
  std::set<std::size_t> widths;
  std::size_t commas = 0;
  bool is_quoted = false;
  for (const char byte : csv) {
    is_quoted = is_quoted != (byte == '"');
    if (byte == ',' && !is_quoted) ++commas;
    if (byte == '\n' && !is_quoted) widths.insert(std::exchange(commas, 0));
  }
  return widths.size() == 1 && csv.ends_with('\n');
}

std::optional<Success> as_csv(const FileText& file) {
  const std::string_view headings = file.first_line();
  if (!headings.starts_with("input,kind,name,repeat,status,") ||
      !trimmed(headings).ends_with(",notes,command") ||
      !(file.is_abridged || has_even_rows(file.text))) {
    return std::nullopt;
  }
  const bool has_invalid = file.has(",invalid,");
  return success_from(file.has(",failed,") || file.has(interrupted_note) ||
                          names_bad_ending(headings, "metrics.", ""),
                      has_invalid, has_invalid || file.has(",valid,"));
}

std::string_view comment_on(Success success) {
  constexpr std::array<std::string_view, 4> comments{"", "\n<!-- Not every run is valid. -->\n",
                                                     "\n<!-- Not every run succeeded. -->\n",
                                                     "\n<!-- Every run failed. -->\n"};
  return comments.at(static_cast<std::size_t>(success));
}

std::string seal_of(std::string_view report) {
  // The same in every release, which std::hash need not be.
  boost::crc_32_type sum;
  sum.process_bytes(report.data(), std::min(report.size(), most_read_bytes - ending_bytes));
  return fmt::format("{}{:08x} -->\n", seal_opening, sum.checksum());
}

/// Without its comments; nothing if it has been edited. Release 0.1.0 made no seal.
std::optional<std::string_view> unsealed(const FileText& file, Success success) {
  std::string_view body = file.text;
  body.remove_suffix(comment_on(success).size());
  const std::size_t seal = body.rfind(seal_opening);
  if (seal == std::string_view::npos) return body;
  const std::string_view report = body.substr(0, seal);
  return body.substr(seal) == seal_of(report) ? std::optional{report} : std::nullopt;
}

Success success_by_comment(const FileText& file) {
  for (const Success success : {Success::doubtful, Success::partial, Success::none}) {
    if (file.text.ends_with(comment_on(success))) return success;
  }
  return Success::whole;
}

std::optional<Success> as_page(const FileText& file) {
  const bool is_page = file.first_line() == "<!doctype html>" &&
                       file.has("<meta name=\"generator\" content=\"Weir ");
  const Success success = success_by_comment(file);
  return is_page && unsealed(file, success) ? std::optional{success} : std::nullopt;
}

/// By its last line, so that notes added to it are not lost. Release 0.1.0 did not sign it.
std::optional<Success> as_markdown(const FileText& file) {
  if (!file.text.starts_with("# Performance report: ")) return std::nullopt;
  const Success success = success_by_comment(file);
  const std::string_view body = trimmed(unsealed(file, success).value_or(""));
  const std::string_view last_line = body.substr(body.rfind('\n') + 1);
  const bool is_signed = last_line.starts_with("Made by Weir ") ||
                         last_line.ends_with("A dash stands for what was not measured.") ||
                         last_line.ends_with("Otherwise inconclusive.");
  return is_signed ? std::optional{success} : std::nullopt;
}

/// What --hgrm, weir env and --format kv print. None tells of a failure.
std::optional<Success> as_printout(const FileText& file) {
  const auto is_key_values = [](std::string_view line) {
    return line.starts_with("TX complete: stream=") || line.starts_with("RX complete: stream=");
  };
  const bool is_ours =
      trimmed(file.first_line()) == "Value     Percentile TotalCount 1/(1-Percentile)" ||
      (file.text.starts_with("Host  ") && file.has("\nWeir  ") &&
       file.has(" that will hurt a measurement")) ||
      (is_key_values(file.text) && std::ranges::all_of(split(file.text, "\n"), is_key_values));
  return is_ours ? std::optional{Success::whole} : std::nullopt;
}

/// hyperfine's exports, with no notes added. They tell of a failure only by being empty.
std::optional<Success> as_export(const FileText& file) {
  const std::vector<std::string_view> lines = split(file.text, "\n");
  const auto begins = [&](std::string_view text) { return file.text.starts_with(text); };
  const auto is_row = [](std::string_view line) { return line.starts_with('|'); };
  const bool is_table = (begins("| Command | Mean [") || begins("| Command  |  Mean [") ||
                         begins("[cols=\"<,>,>,>,>\"]\n|===\n| Command")) &&
                        std::all_of(lines.begin() + 1, lines.end(), is_row);
  if (is_table) return file.has("`") || file.has("| =") ? Success::whole : Success::none;
  if (begins("command,mean,stddev,median,user,system,min,max")) {
    return lines.size() > 1 ? Success::whole : Success::none;
  }
  if (begins("{\n  \"results\": [\n    {\n      \"command\": ")) return Success::whole;
  return file.text == "{\n  \"results\": []\n}\n" ? std::optional{Success::none} : std::nullopt;
}

bool has_ended_badly(const Run& run) {
  if (const report::KnownKind* kind = report::find_kind(run.kind)) {
    if (kind->is_skipped != nullptr && kind->is_skipped(run)) return false;
    const Node sign = kind->bad_ending != nullptr ? Node{run.details}[*kind->bad_ending] : Node{};
    if (sign.is_true() || sign.number().value_or(0) != 0) return true;
  }
  return run.status == Status::failed || std::ranges::count(run.notes, interrupted_note) > 0 ||
         shared_details().cut_short.of(run);
}

}  // namespace

Success success_of(const Result& result) {
  const auto count = [&](Status status) {
    return std::ranges::count(result.runs, status, &Run::status);
  };
  return success_from(std::ranges::any_of(result.runs, has_ended_badly), count(Status::invalid) > 0,
                      count(Status::failed) < std::ssize(result.runs));
}

std::string sealed(std::string report, Success success) {
  report += seal_of(report);
  return report.append(comment_on(success));
}

std::optional<Success> success_in(const std::filesystem::path& file) {
  const FileText text = text_in(file);
  for (const auto read_as : {as_document, as_csv, as_page, as_markdown, as_export, as_printout}) {
    if (const std::optional<Success> success = read_as(text)) return success;
  }
  return std::nullopt;
}

}  // namespace weir::saving
