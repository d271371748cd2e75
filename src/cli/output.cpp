#include "cli/output.hpp"

#include <unistd.h>

#include <algorithm>

#include <weir/environment.hpp>

#include "cli/terminal.hpp"

namespace weir::cli {
namespace {

Exit exit_for(const Result& result) {
  const auto has = [&](Status status) {
    return std::ranges::count(result.runs, status, &Run::status) > 0;
  };
  return has(Status::failed)    ? Exit::could_not_measure
         : has(Status::invalid) ? Exit::invalid
                                : Exit::valid;
}

}  // namespace

void Output::declare(Arguments& arguments) {
  arguments.group("Output");
  arguments.flag("--json", "Print the result document alone", [this] { format_ = Format::json; });
  arguments.parsed("--format", "FORMAT", "text (default), json, or kv: name=value lines", format_,
                   [](const std::string& typed) {
                     if (typed == "text") return Format::text;
                     if (typed == "json") return Format::json;
                     if (typed == "kv") return Format::kv;
                     throw InputError("\"" + typed + "\" is not text, json or kv");
                   });
  arguments.exclusive("--json", "--format");
  arguments.text("--out", "FILE", "Also save the result document", file_);
}

Exit Output::deliver(const std::string& kind, const std::string& name,
                     const std::function<Result()>& measure, const ConsoleOptions& console) const {
  if (!file_.empty()) check_writable(file_);
  Result result;
  try {
    result = measure();
  } catch (const MeasureError& error) {
    result.environment = environment();
    result.runs.push_back({kind, name, Status::failed, {error.what()}});
    result.runs.back().process_id = getpid();
  }

  Exit status = exit_for(result);
  const std::string document = format_ == Format::json || !file_.empty() ? to_json(result) : "";
  try {
    if (!file_.empty()) write_file(file_, document);
  } catch (const MeasureError& error) {
    complain(error.what());  // The figures still reach stdout.
    status = Exit::could_not_measure;
  }
  for (const Run& run : result.runs) {
    const bool unsaid =
        run.status == Status::failed || (run.status == Status::invalid && format_ == Format::kv);
    if (unsaid) complain(run.notes.front());
  }
  if (format_ == Format::json) {
    print(document);
  } else {
    std::erase_if(result.runs, [](const Run& run) { return run.status == Status::failed; });
    print(format_ == Format::kv ? to_key_values(result) : to_console(result, console));
  }
  return status;
}

}  // namespace weir::cli
