#include "cli/stand_in.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include <weir/environment.hpp>

#include "cli/terminal.hpp"
#include "core/descriptor.hpp"
#include "host/die_of.hpp"
#include "report/file.hpp"

namespace weir::cli {

void declare_stand_in_output(Destination& destination, Arguments& arguments) {
  destination.declare_files(
      arguments, "Save FILE.json, .html, .md or .csv, and print nothing; may be repeated");
  arguments.flag("--json", "Print the result document alone, on stderr", destination.json);
}

bool is_program_file(const std::filesystem::path& word) {
  return access(word.c_str(), X_OK) == 0 && !std::filesystem::is_directory(word);
}

void let_go_of_streams(std::span<const std::filesystem::path> files) {
  if (!std::ranges::all_of(files, report::is_replaceable)) return;
  const Descriptor nothing{::open("/dev/null", O_RDONLY | O_CLOEXEC)};
  if (!nothing) return;
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO}) ::dup2(nothing.get(), stream);
}

bool deliver_aside(const Destination& destination, NamedResult& named) {
  const bool has_file = !destination.files.empty();
  Result& result = named.result;
  if (has_file || destination.json || destination.anonymous) result.environment = environment();
  destination.conceal(result);

  const bool is_saved = try_to([&] { destination.save(named); });
  if (destination.json) return print_error(to_json(result)) && is_saved;
  const bool is_silent = has_file && is_saved && result.runs.front().status != Status::failed;
  return is_silent || (print_error(to_console(result)) && is_saved);
}

Exit end_like_the_program(int exit_status, int signal, bool is_saved) {
  // A shell stops its loop or script only for a command that really died of SIGINT.
  if (signal != 0) host::die_of(signal);
  return exit_status == 0 && !is_saved ? Exit::could_not_measure : static_cast<Exit>(exit_status);
}

}  // namespace weir::cli
