/// Where a measuring command's result goes, and the exit status that it earns.
#pragma once

#include <weir/report.hpp>

#include "cli/command.hpp"

namespace weir::cli {

Exit exit_for(const Result& result);
/// One failed run, to stand where a result was to be, so that an older one cannot pass for today's.
Result failure(const std::string& kind, const std::string& name, const MeasureError& error);

/// The options of every command that gives a result document.
struct Destination {
  void declare(Arguments& arguments);
  /// Throws InputError if --out cannot be written.
  void check() const;
  /// Writes --out, if it was given. On failure it complains and gives false, so that the caller
  /// can still print what it has.
  [[nodiscard]] bool save(const std::string& document) const;
  /// The same, in the format that the file's ending names.
  [[nodiscard]] bool save(const NamedResult& input) const;

  bool json = false;
  bool anonymous = false;
  std::string file;
};

class Output {
 public:
  void declare(Arguments& arguments);

  /// Checks --out, measures, and delivers. If measuring fails, a document with one failed run of
  /// this `kind` and `name` is delivered, so that an older file cannot pass for today's.
  /// Each run gets the detail `command`: the arguments that take it again.
  Exit deliver(const std::string& kind, const std::string& name,
               const std::function<Result()>& measure, const ConsoleOptions& console = {}) const;

 private:
  Destination destination_;
  bool key_values_ = false;
};

}  // namespace weir::cli
