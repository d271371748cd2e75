/// Where a measuring command's result goes, and the exit status that it earns.
#pragma once

#include <weir/report.hpp>

#include "cli/command.hpp"

namespace weir::cli {

class Output {
 public:
  void declare(Arguments& arguments);

  /// Checks --out, measures, and delivers. If measuring fails, a document with one failed run of
  /// this `kind` and `name` is delivered, so that an older file cannot pass for today's.
  Exit deliver(const std::string& kind, const std::string& name,
               const std::function<Result()>& measure, const ConsoleOptions& console = {}) const;

 private:
  enum class Format { text, json, kv };

  Format format_ = Format::text;
  std::string file_;
};

}  // namespace weir::cli
