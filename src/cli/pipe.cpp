#include <unistd.h>

#include <fcntl.h>

#include <algorithm>

#include <weir/environment.hpp>
#include <weir/shell_pipeline.hpp>
#include <weir/units.hpp>

#include "cli/delivery.hpp"
#include "cli/terminal.hpp"
#include "core/descriptor.hpp"
#include "core/require.hpp"
#include "core/text.hpp"
#include "host/die_of.hpp"
#include "pipeline/kind/keys.hpp"
#include "report/file.hpp"

namespace weir::cli {
namespace {

/// So that Weir's neighbours see the end of their pipes as soon as the pipeline closes them.
void let_go_of_streams() {
  const Descriptor nothing{::open("/dev/null", O_RDONLY | O_CLOEXEC)};
  if (!nothing) return;
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO}) ::dup2(nothing.get(), stream);
}

class PipeCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {"pipe", "Run a shell pipeline as it is, and find the stage that limits it",
            "  weir pipe 'zcat x.gz | grep foo | sort'\n"
            "  weir pipe --every 10 --watchdog 60 'tar c data | zstd | ssh host \"cat >x\"'\n"
            "  weir pipe --out report.html 'cd logs && cat *.log | sort | uniq -c' >counts"};
  }

  void declare(Arguments& arguments) override {
    arguments.text("PIPELINE", "TEXT", "The whole pipeline, in quotes", options_.command);
    arguments.text("--shell", "PROGRAM", "The shell that runs it (default: bash)", options_.shell);
    arguments.parsed("--interval", "TIME", "Between samples (default: 10ms, or more if costly)",
                     options_.interval, parse_seconds);
    arguments.flag("--no-functions", "Do not sample stacks for the stages' busiest functions",
                   [this] { options_.find_functions = false; });
    arguments.group(output_group);
    arguments.parsed("--every", "TIME", "Also report this often; SIGUSR1 asks for one report",
                     options_.report_every, parse_seconds);
    arguments.parsed("--watchdog", "TIME", "Explain a stall when no data moves for this long",
                     options_.watchdog, parse_seconds);
    destination_.declare_files(
        arguments, "Save FILE.json, .html, .md or .csv, and print nothing; may be repeated");
    arguments.flag("--json", "Print the result document alone, on stderr", destination_.json);
  }

  Exit run() override {
    require(!options_.command.empty(), "give the pipeline, in quotes: weir pipe 'zcat x.gz | wc'");
    std::vector<std::filesystem::path> programs;
    for (const std::string_view word : split(options_.command, " \t\n|&;<>()'\"")) {
      if (access(std::string{word}.c_str(), X_OK) == 0 && !std::filesystem::is_directory(word)) {
        programs.emplace_back(word);
      }
    }
    destination_.check(programs);
    options_.relay_signals = true;
    options_.on_report = [](const Run& run) { print_error(to_console({{}, {run}}) + '\n'); };
    options_.on_stall = [](const std::string& text) { print_error(text); };
    // --out may name one of the streams.
    if (std::ranges::all_of(destination_.files, report::is_replaceable)) {
      options_.on_start = let_go_of_streams;
    }
    ShellPipelineResult done = measure_shell_pipeline(options_);
    const bool is_saved = deliver(std::move(done.run));
    // A shell stops its loop or script only for a command that really died of SIGINT.
    if (done.signal != 0) host::die_of(done.signal);
    return done.exit_status == 0 && !is_saved ? Exit::could_not_measure
                                              : static_cast<Exit>(done.exit_status);
  }

 private:
  /// False if the file or the report could not be written.
  [[nodiscard]] bool deliver(Run run) const {
    const bool has_file = !destination_.files.empty();
    NamedResult named{std::string{pipeline::pipeline_kind().name}, {{}, {std::move(run)}}};
    Result& result = named.result;
    add_command(result);
    if (has_file || destination_.json || destination_.anonymous) result.environment = environment();
    destination_.conceal(result);

    const bool is_saved = try_to([&] { destination_.save(named); });
    if (destination_.json) return print_error(to_json(result)) && is_saved;
    const bool is_silent = has_file && is_saved && result.runs.front().status != Status::failed;
    return is_silent || (print_error(to_console(result)) && is_saved);
  }

  ShellPipelineOptions options_;
  Destination destination_;
};

}  // namespace

std::unique_ptr<Command> pipe_command() { return std::make_unique<PipeCommand>(); }

}  // namespace weir::cli
