#include "cli/output.hpp"

#include <unistd.h>

#include <algorithm>

#include <weir/environment.hpp>

#include "cli/terminal.hpp"
#include "cli/typed_command.hpp"
#include "report/formats.hpp"

namespace weir::cli {

Exit exit_for(const Result& result) {
  const auto has = [&](Status status) {
    return std::ranges::count(result.runs, status, &Run::status) > 0;
  };
  return has(Status::failed)    ? Exit::could_not_measure
         : has(Status::invalid) ? Exit::invalid
                                : Exit::valid;
}

Result failure(const std::string& kind, const std::string& name, const MeasureError& error) {
  Run run{kind, name, Status::failed, {error.what()}};
  run.process_id = getpid();
  if (const auto host = typed_value("HOST")) run.parameters["host"] = *host;
  return {environment(), {run}};
}

void Destination::declare(Arguments& arguments) {
  arguments.group(output_group);
  arguments.flag("--json", "Print the result document alone", json);
  arguments.text("--out", "FILE", "Also save the result document", file);
  arguments.flag("--anonymous", "Leave out host names and addresses", anonymous);
}

void Destination::check() const {
  if (!file.empty()) check_writable(file);
}

bool Destination::save(const std::string& document) const {
  try {
    if (!file.empty()) write_file(file, document);
  } catch (const MeasureError& error) {
    complain(error.what());
    return false;
  }
  return true;
}

bool Destination::save(const NamedResult& input) const {
  return file.empty() || save(contents_for(file, input));
}

void Output::declare(Arguments& arguments) {
  destination_.declare(arguments);
  arguments.option("--format", "text|json|kv", "What to print (text); kv is name=value lines",
                   [this](const std::string& typed) {
                     if (typed != "text" && typed != "json" && typed != "kv") {
                       throw InputError("\"" + typed + "\" is not text, json or kv");
                     }
                     destination_.json = typed == "json";
                     key_values_ = typed == "kv";
                   });
  arguments.exclusive("--json", "--format");
}

Exit Output::deliver(const std::string& kind, const std::string& name,
                     const std::function<Result()>& measure, const ConsoleOptions& console) const {
  destination_.check();
  NamedResult named{name, {}};
  Result& result = named.result;
  try {
    result = measure();
  } catch (const MeasureError& error) {
    result = failure(kind, name, error);
  }
  const std::vector<std::string> command = typed_command();
  for (Run& run : result.runs) run.details["command"] = List(command.begin(), command.end());
  if (destination_.anonymous) anonymise(result);

  const std::string document = destination_.json ? to_json(result) : "";
  // With millions of samples the document is slow to make, so one serves for both.
  const bool saves_that = destination_.json && format_of(destination_.file) == nullptr;
  const bool saved = saves_that ? destination_.save(document) : destination_.save(named);
  const Exit status = saved ? exit_for(result) : Exit::could_not_measure;
  for (const Run& run : result.runs) {
    if (run.status == Status::failed) complain(run.notes.front());
    if (run.status != Status::invalid || !key_values_) continue;
    // It may be invalid for several reasons.
    for (const std::string& note : run.notes) complain(note);
  }
  std::erase_if(result.runs, [](const Run& run) { return run.status == Status::failed; });
  print_result(destination_.json ? document
               : key_values_     ? to_key_values(result)
                                 : to_console(result, console),
               [&] { return to_console(result); });
  return status;
}

}  // namespace weir::cli
