#include "saving/earlier.hpp"

#include <fcntl.h>

#include <algorithm>
#include <optional>

#include <fmt/core.h>

#include <weir/report.hpp>

#include "core/descriptor.hpp"
#include "core/kind.hpp"
#include "core/node.hpp"
#include "core/text.hpp"
#include "host/streams.hpp"
#include "report/file.hpp"

namespace weir::saving {
namespace {

namespace fs = std::filesystem;

/// A larger file is judged by its beginning: a fleet's can have gigabytes.
constexpr std::size_t most_read_bytes = std::size_t{8} << 20;

/// Empty if it may not be read.
std::string beginning_of(const fs::path& file) {
  const Descriptor opened(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
  if (!opened && errno == EACCES) return "";
  const std::string what = report::cannot_write(file);
  const off_t size = checked(::lseek(checked(opened.get(), what), 0, SEEK_END), what);
  std::string text(std::min(static_cast<std::size_t>(size), most_read_bytes), '\0');
  text.resize(
      static_cast<std::size_t>(checked(::pread(opened.get(), text.data(), text.size(), 0), what)));
  return text;
}

bool contains(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

Success success_from(bool has_failure, bool has_figures) {
  return !has_failure ? Success::whole : has_figures ? Success::partial : Success::none;
}

std::optional<Success> success_of_document(std::string_view text) try {
  if (text.size() < most_read_bytes) return success_of(from_json(text));
  if (!text.substr(text.find('"')).starts_with("\"schema_version\": 1,") ||
      !contains(text, "\"runs\": [")) {
    return std::nullopt;
  }
  return success_from(contains(text, "\"unfinished\": true"), true);
} catch (const InputError&) {
  return std::nullopt;
}

/// Nothing unless Weir wrote it, in this release or an earlier one.
std::optional<Success> success_in(const fs::path& file) {
  const std::string text = beginning_of(file);
  const std::string_view first_line = std::string_view{text}.substr(0, text.find('\n'));
  if (trimmed(first_line).starts_with('{') && contains(text, "\"schema_version\"")) {
    return success_of_document(text);
  }
  if (first_line.starts_with("input,kind,name,repeat,status,") &&
      contains(first_line, ",notes,command")) {
    return success_from(contains(text, ",failed,") || contains(text, interrupted_note) ||
                            contains(first_line, "metrics.exit_status"),
                        contains(text, ",valid,") || contains(text, ",invalid,"));
  }
  const bool is_page =
      first_line == "<!doctype html>" && contains(text, "<meta name=\"generator\" content=\"Weir ");
  // By its last line, so that notes added to it are not lost. Release 0.1.0 did not sign it.
  const std::string_view body = trimmed(std::string_view{text}.substr(0, text.rfind("\n<!-- ")));
  const std::string_view last_line = body.substr(body.rfind('\n') + 1);
  const bool is_markdown =
      first_line.starts_with("# Performance report: ") &&
      (text.size() == most_read_bytes || last_line.starts_with("Made by Weir ") ||
       last_line.ends_with("A dash stands for what was not measured.") ||
       last_line.ends_with("Otherwise inconclusive."));
  const bool is_histogram =
      trimmed(first_line) == "Value     Percentile TotalCount 1/(1-Percentile)";
  const bool is_machine = first_line.starts_with("Host  ") && contains(text, "\nWeir  ") &&
                          contains(text, " that will hurt a measurement");
  const bool is_key_values = std::ranges::all_of(split(text, "\n"), [](std::string_view line) {
    return line.substr(1).starts_with("X complete: stream=");
  });
  if (first_line.empty() ||
      !(is_page || is_markdown || is_histogram || is_machine || is_key_values)) {
    return std::nullopt;
  }
  for (const Success success : {Success::partial, Success::none}) {
    if (text.ends_with(comment_on(success))) return success;
  }
  return Success::whole;
}

bool has_contents(const fs::path& file) {
  std::error_code ignored;
  return report::is_replaceable(file) && fs::exists(file, ignored) && !fs::is_empty(file, ignored);
}

fs::path previous_of(const fs::path& file, int number = 1) {
  return file.native() + ".previous" + (number > 1 ? '.' + std::to_string(number) : "");
}

}  // namespace

Success success_of(const Result& result) {
  const auto has_failed = [](const Run& run) {
    const Node details{run.details};
    if (details["google_benchmark"]["skipped"].is_true()) return false;
    return run.status == Status::failed || std::ranges::count(run.notes, interrupted_note) > 0 ||
           shared_details().cut_short.of(run) || details["unfinished"].is_true() ||
           details["exit_status"].number().value_or(0) != 0;
  };
  return success_from(
      std::ranges::any_of(result.runs, has_failed),
      std::ranges::count(result.runs, Status::failed, &Run::status) < std::ssize(result.runs));
}

std::string_view comment_on(Success success) {
  if (success == Success::whole) return "";
  return success == Success::partial ? "\n<!-- Not every run succeeded. -->\n"
                                     : "\n<!-- Every run failed. -->\n";
}

bool is_foreign(const fs::path& file) { return has_contents(file) && !success_in(file); }

fs::path keep_earlier(const fs::path& file, Success success) {
  if (success == Success::whole || !has_contents(file)) return {};
  const Success earlier = success_in(file).value_or(Success::whole);
  // Only a whole result takes the place of one that was kept before it.
  if (earlier == Success::none || (earlier == success && has_contents(previous_of(file)))) {
    return {};
  }
  std::error_code error;
  const auto is_taken = [&](const fs::path& name) {
    if (!fs::exists(fs::symlink_status(name, error))) return false;
    return earlier != Success::whole || !fs::is_regular_file(name, error) || is_foreign(name);
  };
  fs::path kept = previous_of(file);
  for (int number = 2; is_taken(kept); ++number) kept = previous_of(file, number);
  fs::remove(kept, error);
  // A second name needs no room on the disk, but not every file system has them.
  if (::linkat(AT_FDCWD, file.c_str(), AT_FDCWD, kept.c_str(), AT_SYMLINK_FOLLOW) != 0 &&
      !fs::copy_file(file, kept, error)) {
    throw MeasureError(describe_errno(report::cannot_write(kept), error.value()));
  }
  return kept;
}

void point_to_earlier(const fs::path& file, fs::path kept) {
  if (kept.empty()) kept = previous_of(file);
  if (!report::is_replaceable(file) || !has_contents(kept) || is_foreign(kept)) return;
  host::complain(fmt::format("the earlier result is kept as \"{}\"", kept.string()));
}

}  // namespace weir::saving
