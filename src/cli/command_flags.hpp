/// hyperfine's options, for each command that runs command lines.
#pragma once

#include <map>

#include "cli/delivery.hpp"
#include "timing/command_list.hpp"
#include "timing/hyperfine.hpp"

namespace weir::cli {

/// How the lines are run, and which there are.
class CommandFlags {
 public:
  void declare(Arguments& arguments);

  /// The name of one that was given; empty if none was.
  [[nodiscard]] std::string any_given() const;
  /// Throws InputError, also if what they print would spoil a result.
  [[nodiscard]] std::vector<TimedCommand> commands(std::vector<std::string> lines,
                                                   const Destination& destination) const;

  timing::CommandPatterns patterns;
  CommandOptions options;

 private:
  void declare_runs(Arguments& arguments);
  void declare_lines(Arguments& arguments);
  void declare_variables(Arguments& arguments);
  void add_variable(const std::string& name, std::vector<std::string> values);

  std::vector<std::string> names_;
  std::string step_;
  bool has_scan_ = false;
};

/// Files in hyperfine's formats.
class HyperfineExports {
 public:
  /// In the group of outputs.
  void declare(Arguments& arguments);

  [[nodiscard]] bool empty() const { return files_.empty(); }
  /// As Destination::check(), and that no two outputs are one file.
  void check(const Destination& destination) const;
  [[nodiscard]] bool takes_stdout() const;
  /// False if a file was not written.
  [[nodiscard]] bool save(Result timed, const Destination& destination) const;

 private:
  std::map<timing::ExportFormat, std::filesystem::path> files_;
  timing::ExportStyle style_;
};

}  // namespace weir::cli
