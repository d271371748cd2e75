#include <weir/shell_pipeline.hpp>
#include <weir/units.hpp>

#include "cli/stand_in.hpp"
#include "cli/terminal.hpp"
#include "core/require.hpp"
#include "core/text.hpp"

namespace weir::cli {
namespace {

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
    declare_stand_in_output(destination_, arguments);
  }

  Exit run() override {
    require(!options_.command.empty(), "give the pipeline, in quotes: weir pipe 'zcat x.gz | wc'");
    std::vector<std::filesystem::path> programs;
    for (const std::string_view word : split(options_.command, " \t\n|&;<>()'\"")) {
      if (is_program_file(word)) programs.emplace_back(word);
    }
    destination_.check(programs);
    options_.relay_signals = true;
    options_.on_report = [](const Run& run) { print_error(to_console({{}, {run}}) + '\n'); };
    options_.on_stall = [](const std::string& text) { print_error(text); };
    options_.on_start = [this] { let_go_of_streams(destination_.files); };
    ShellPipelineResult done = measure_shell_pipeline(options_);
    NamedResult named{done.run.kind, {{}, {std::move(done.run)}}};
    add_command(named.result);
    return end_like_the_program(done.exit_status, done.signal, deliver_aside(destination_, named));
  }

 private:
  ShellPipelineOptions options_;
  Destination destination_;
};

}  // namespace

std::unique_ptr<Command> pipe_command() { return std::make_unique<PipeCommand>(); }

}  // namespace weir::cli
