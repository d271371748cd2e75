/// The one way in which commands, suites and probed programs save a result. docs/results.md has its
/// rules, under "Saving".
///
///     destination.check();
///     NamedResult named{"latency", measure()};
///     destination.conceal(named.result);
///     destination.save(named);
#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include <weir/report.hpp>

#include "saving/earlier.hpp"

namespace weir {
class Arguments;
}

namespace weir::saving {

/// Which names a file may have. Its ending picks the format, by default the result document.
enum class Endings { any, known, reports };

/// Whether that is what a file of this name gets, and not a report.
bool is_document(const std::filesystem::path& file);

/// For a file whose place something else has taken: calls `write` with a free name beside it, and
/// throws a MeasureError that says so.
[[noreturn]] void save_beside(const std::filesystem::path& file,
                              const std::function<void(const std::filesystem::path&)>& write);

struct Destination {
  /// --out, --force and --anonymous, in the group "Output". `out_help` says what --out does.
  void declare_files(Arguments& arguments, const std::string& out_help);
  /// Those, and --json.
  void declare(Arguments& arguments);

  /// Throws InputError unless each file can be written, and nothing is lost by that: even `force`
  /// does not replace this program, one of `inputs`, or a result in a folder among them.
  void check(std::span<const std::filesystem::path> inputs = {},
             Endings endings = Endings::any) const;
  /// Throws InputError if one of the files is `other`, which `option` names for another output.
  void check_apart(const std::string& option, const std::filesystem::path& other) const;
  /// For a program that may change its working folder before it saves.
  void make_absolute();

  /// Masks credentials, and with `anonymous` takes out who measured, and where.
  void conceal(Result& result) const;
  /// Whether a file is the standard output, on which nothing else may then be printed.
  [[nodiscard]] bool takes_stdout() const;

  /// Writes what was measured; `document` is its JSON, if the caller has made that already. Throws
  /// MeasureError, after it has tried every file, unless all is where it was asked to go.
  void save(const NamedResult& named, std::string document = {}) const;
  /// The same for reports of stored results, and for a text that is no report.
  void save_reports(std::span<const NamedResult> inputs) const;
  void save_text(const std::string& text, Success success = Success::whole) const;

  std::vector<std::filesystem::path> files;
  /// Whether the caller is to print the document, and nothing else.
  bool json = false;
  /// Whether a file that is not Weir's may be replaced.
  bool force = false;
  bool anonymous = false;
};

/// For a program without Weir's options, to which WEIR_FORCE=1 stands for --force. The file is
/// checked, and made absolute.
Destination checked_destination(const std::filesystem::path& file, Endings endings);

}  // namespace weir::saving
