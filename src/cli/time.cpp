#include <fmt/format.h>

#include <weir/timing.hpp>
#include <weir/units.hpp>

#include "cli/command_flags.hpp"
#include "cli/terminal.hpp"
#include "core/require.hpp"
#include "host/progress_line.hpp"
#include "micro/session/flags.hpp"
#include "report/model/quantity.hpp"
#include "timing/kind/keys.hpp"

namespace weir::cli {
namespace {

enum class TimeStyle { automatic, basic, full, nocolor, color, none };
constexpr std::array<std::string_view, 6> time_style_names{"auto",    "basic", "full",
                                                           "nocolor", "color", "none"};

class TimeCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {"time", "Time commands, and rank them. It takes hyperfine's options",
            "  weir time 'gzip -1 -c log' 'gzip -9 -c log'\n"
            "  weir time -P level 1 9 'gzip -{level} -c log' --export-markdown levels.md\n"
            "  weir time -L tool gzip,xz --input log '{tool} -c' --out tools.html\n"
            "  weir time --prepare 'make clean' --runs 5 'make -j1' 'make -j4'"};
  }

  void declare(Arguments& arguments) override {
    arguments.option("COMMAND", "PROGRAM...", "A command line, in quotes; one or many",
                     [this](const std::string& typed) { lines_.push_back(typed); });
    arguments.parsed("--threshold", "PERCENT", "The least difference that matters (2%)",
                     options_.threshold, micro::parse_threshold);
    arguments.parsed("--max-time", "TIME", "For each command, if it is not settled sooner (3s)",
                     options_.max_time, parse_seconds);
    arguments.parsed("--timeout", "TIME", "A run has hung after this long (never)",
                     flags_.options.timeout, parse_seconds);
    flags_.declare(arguments);
    arguments.text("--reference", "LINE", "One more command, which the ratios are to (the fastest)",
                   flags_.patterns.reference);
    arguments.text("--reference-name", "NAME", "Its name", flags_.patterns.reference_name);
    destination_.declare(arguments);
    exports_.declare(arguments);
    arguments.choice<TimeStyle>("--style", time_style_names, "With none, print no table", style_);
  }

  Exit run() override {
    require(!lines_.empty(), "give a command to time; see --help");
    require(flags_.patterns.reference_name.empty() || !flags_.patterns.reference.empty(),
            "--reference-name needs --reference");
    const std::vector<TimedCommand> commands = flags_.commands(lines_, destination_);
    destination_.check({}, saving::Endings::known);
    exports_.check(destination_);
    NamedResult named{"time"};
    try {
      named.result = measure(commands);
    } catch (const MeasureError& error) {
      return deliver_failure(destination_, timing::command_kind().name, error);
    }
    std::vector<std::string> lines;
    for (const TimedCommand& one : commands) {
      lines.insert(lines.end(), {one.line, one.setup, one.prepare, one.conclude, one.cleanup});
    }
    add_command(named.result, lines);
    const bool is_silent = style_ == TimeStyle::none || exports_.takes_stdout();
    bool is_saved =
        deliver(destination_, named, [&] { return is_silent ? "" : to_console(named.result); });
    is_saved &= exports_.save(named.result, destination_);
    for (const Run& run : named.result.runs) {
      const bool is_unseen = is_silent || destination_.json || destination_.takes_stdout();
      if (is_unseen && run.status != Status::valid) complain(run.name + ": " + run.notes.front());
    }
    if (*options_.running.interrupt) complain("interrupted");
    return is_saved && !*options_.running.interrupt ? exit_for(named.result)
                                                    : Exit::could_not_measure;
  }

 private:
  [[nodiscard]] Result measure(const std::vector<TimedCommand>& commands) {
    options_.running = flags_.options;
    options_.running.interrupt = &catch_interrupts();
    if (!flags_.patterns.reference.empty()) options_.reference = 0;
    host::ProgressLine line;
    if (style_ != TimeStyle::none && std::ranges::count(flags_.patterns.output, "inherit") == 0) {
      options_.on_progress = [&](std::size_t runs) {
        line.show(fmt::format("{} of {}", report::counted(runs, "run"),
                              report::counted(commands.size(), "command")));
      };
    }
    return time_commands(commands, options_);
  }

  std::vector<std::string> lines_;
  TimeOptions options_;
  CommandFlags flags_;
  Destination destination_;
  HyperfineExports exports_;
  TimeStyle style_ = TimeStyle::automatic;
};

}  // namespace

std::unique_ptr<Command> time_command() { return std::make_unique<TimeCommand>(); }

}  // namespace weir::cli
