#include "cli/delivery.hpp"

#include <unistd.h>

#include <algorithm>

#include <weir/environment.hpp>

#include "cli/terminal.hpp"
#include "cli/typed_command.hpp"
#include "core/require.hpp"

namespace weir::cli {

Exit exit_for(const Result& result) {
  const auto has = [&](Status status) {
    return std::ranges::count(result.runs, status, &Run::status) > 0;
  };
  return has(Status::failed)    ? Exit::could_not_measure
         : has(Status::invalid) ? Exit::invalid
                                : Exit::valid;
}

Result failure(const std::string& kind, const std::string& name, const std::exception& error) {
  Run run{kind, name, Status::failed, {error.what()}};
  run.process_id = getpid();
  if (const auto host = typed_value("HOST")) run.parameters["host"] = *host;
  return {environment(), {run}};
}

void add_command(Result& result) {
  const std::vector<std::string> command = typed_command();
  for (Run& run : result.runs) run.details["command"] = List(command.begin(), command.end());
}

bool try_to(const std::function<void()>& save) try {
  save();
  return true;
} catch (const std::runtime_error& error) {
  complain(error.what());
  return false;
}

bool deliver(const Destination& destination, NamedResult& named,
             const std::function<std::string()>& text) {
  destination.conceal(named.result);
  const std::string document = destination.json ? to_json(named.result) : "";
  const bool is_saved = try_to([&] { destination.save(named, document); });
  if (!destination.takes_stdout()) {
    print_result(destination.json ? document : text(), text);
  } else if (!is_saved) {
    print_error(text());
  }
  return is_saved;
}

void LinkCommand::declare_output(Arguments& arguments) {
  destination_.declare(arguments);
  arguments.option("--format", "text|json|kv", "What to print (text); kv is name=value lines",
                   [this](const std::string& typed) {
                     require(typed == "text" || typed == "json" || typed == "kv",
                             "\"" + typed + "\" is not text, json or kv");
                     destination_.json = typed == "json";
                     key_values_ = typed == "kv";
                   });
  arguments.exclusive("--json", "--format");
}

void LinkCommand::check(const Destination& destination) {
  const std::filesystem::path token_file = typed_value("--token-file").value_or("");
  destination.check({&token_file, 1});
}

Exit LinkCommand::measure(const std::string& transport, const std::function<Result()>& take,
                          const ConsoleOptions& console) const {
  check(destination_);
  NamedResult named{transport};
  try {
    named.result = take();
  } catch (const MeasureError& error) {
    named.result = failure(help().name, transport, error);
  }
  add_command(named.result);
  const Exit status = exit_for(named.result);
  for (const Run& run : named.result.runs) {
    if (run.status == Status::failed) complain(run.notes.front());
    if (run.status != Status::invalid || !key_values_) continue;
    // It may be invalid for several reasons.
    for (const std::string& note : run.notes) complain(note);
  }
  const auto text = [&] {
    std::erase_if(named.result.runs, [](const Run& run) { return run.status == Status::failed; });
    return key_values_ ? to_key_values(named.result) : to_console(named.result, console);
  };
  return deliver(destination_, named, text) ? status : Exit::could_not_measure;
}

}  // namespace weir::cli
