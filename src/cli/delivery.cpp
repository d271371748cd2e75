#include "cli/delivery.hpp"

#include <unistd.h>

#include <algorithm>

#include <weir/environment.hpp>

#include "cli/terminal.hpp"
#include "core/kind.hpp"

namespace weir::cli {
namespace {

std::vector<std::string> typed_words;
Keyed<std::string> typed_values;

}  // namespace

void keep_typed_command(const std::string& name, std::span<const GivenOption> given) {
  typed_words = {"weir", name};
  for (const GivenOption& one : given) {
    if (one.option->group == output_group) continue;
    if (!one.option->is_positional()) typed_words.push_back(one.source);
    if (!one.option->takes_value) continue;
    std::ranges::move(words_of_value(typed_values[one.source] = one.value),
                      std::back_inserter(typed_words));
  }
}

std::vector<std::string> typed_command() { return typed_words; }

std::optional<std::string> typed_value(const std::string& name) {
  const std::string* value = typed_values.find(name);
  return value != nullptr ? std::optional{*value} : std::nullopt;
}

Exit exit_for(const Result& result) {
  const auto has = [&](Status status) {
    return std::ranges::count(result.runs, status, &Run::status) > 0;
  };
  return has(Status::failed)    ? Exit::could_not_measure
         : has(Status::invalid) ? Exit::invalid
                                : Exit::valid;
}

Result failure(std::string_view kind, std::string_view name, const std::exception& error) {
  Run run{std::string{kind}, std::string{name}, Status::failed, {error.what()}};
  run.process_id = getpid();
  if (const auto host = typed_value("HOST")) run.parameters["host"] = *host;
  return {environment(), {run}};
}

void add_command(Result& result, std::span<const std::string> lines) {
  // What a run's notes show to be secret is masked in all of it.
  Result both{.runs = {Run{.notes = {lines.begin(), lines.end()}}}};
  shared_details().command.set(both.runs.front(), typed_words);
  mask_credentials(both);
  const std::vector<std::string> words = shared_details().command.of(both.runs.front());
  for (Run& run : result.runs) shared_details().command.set(run, words);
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

Exit deliver_failure(const Destination& destination, std::string_view kind,
                     const std::exception& error) {
  complain(error.what());
  NamedResult named{std::string{kind}, failure(kind, kind, error)};
  deliver(destination, named, [] { return ""; });
  return Exit::could_not_measure;
}

}  // namespace weir::cli
