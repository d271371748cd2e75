#include <fstream>

#include <weir/profile.hpp>
#include <weir/units.hpp>

#include "cli/stand_in.hpp"
#include "cli/terminal.hpp"
#include "core/kind.hpp"
#include "core/require.hpp"
#include "core/text.hpp"
#include "profile/trace.hpp"

namespace weir::cli {
namespace {

int parse_process(const std::string& typed) {
  const std::optional<int> process = parse_number<int>(typed);
  require(process > 0, '"' + typed + "\" is not the number of a process");
  return *process;
}

/// A file that holds no result. One that an earlier profile wrote begins with `opening`.
struct SideFile {
  [[nodiscard]] Destination destination(bool force) const {
    if (path.empty()) return {};
    std::string start(opening.size(), '\0');
    if (std::error_code ignored; std::filesystem::is_regular_file(path, ignored)) {
      std::ifstream{path}.read(start.data(), std::ssize(start));
    }
    return {.files = {path}, .force = force || start == opening};
  }

  std::string_view opening;
  std::string path;
};

class ProfileCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {"profile", "Find what limits any program, unmodified, and what fixing that would gain",
            "  weir profile -- make -j8\n"
            "  weir profile --out profile.html --trace trace.json -- gzip -k log\n"
            "  weir profile --pid PID --seconds 10"};
  }

  void declare(Arguments& arguments) override {
    arguments.option("COMMAND", "PROGRAM...", "The program and its arguments, after --",
                     [this](const std::string& word) { options_.command.push_back(word); });
    arguments.parsed("--pid", "PID", "Watch this running process and its descendants instead",
                     options_.process, parse_process);
    arguments.parsed("--seconds", "TIME",
                     "How long to watch (default: a command to its end, a process for 10s)",
                     options_.length, parse_seconds);
    declare_stand_in_output(destination_, arguments);
    arguments.text("--trace", "FILE", "Also save a trace that Perfetto opens", trace_.path);
    arguments.text("--folded", "FILE", "Also save folded stacks, of the critical path and the CPU",
                   folded_.path);
  }

  Exit run() override {
    std::vector<std::filesystem::path> files = checked_files();
    options_.wants_trace = !trace_.path.empty();
    options_.relay_signals = true;
    if (options_.process) options_.stop = &catch_interrupts();
    options_.on_start = [&] { let_go_of_streams(files); };
    ProfileResult done = profile_program(options_);

    NamedResult named{done.run.kind, {{}, {std::move(done.run)}}};
    Run& run = named.result.runs.front();
    shared_details().command.set(run, command_again());
    bool is_saved = deliver_aside(destination_, named);
    is_saved &= save(trace_, done.trace);
    is_saved &= save(folded_, to_folded(run));
    if (options_.process && run.status == Status::failed) return Exit::could_not_measure;
    return end_like_the_program(done.exit_status, done.signal, is_saved);
  }

 private:
  [[nodiscard]] std::vector<std::filesystem::path> checked_files() const {
    std::vector<std::filesystem::path> programs;
    for (const std::string& word : options_.command) {
      if (is_program_file(word)) programs.emplace_back(word);
    }
    destination_.check(programs);
    require(trace_.path.empty() || trace_.path != folded_.path,
            "--trace and --folded both name \"" + trace_.path + '"');
    std::vector<std::filesystem::path> files = destination_.files;
    for (const auto& [option, side] : {std::pair{"--trace", &trace_}, {"--folded", &folded_}}) {
      if (side->path.empty()) continue;
      side->destination(destination_.force).check(programs);
      destination_.check_apart(option, side->path);
      files.emplace_back(side->path);
    }
    return files;
  }

  [[nodiscard]] bool save(const SideFile& side, const std::string& text) const {
    return try_to([&] { side.destination(destination_.force).save_text(text); });
  }

  /// The program's words come last, after "--".
  [[nodiscard]] std::vector<std::string> command_again() const {
    std::vector<std::string> words = typed_command();
    const auto first = words.begin() + 2;
    words.erase(first, first + std::ssize(options_.command));
    if (!options_.command.empty()) words.emplace_back("--");
    words.insert(words.end(), options_.command.begin(), options_.command.end());
    return words;
  }

  ProfileOptions options_;
  Destination destination_;
  SideFile trace_{profile::trace_opening};
  SideFile folded_{"critical path;"};
};

}  // namespace

std::unique_ptr<Command> profile_command() { return std::make_unique<ProfileCommand>(); }

}  // namespace weir::cli
