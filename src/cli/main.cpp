// Reads the command line, runs one command, and turns errors into exit statuses.

#include <vector>

#include <CLI/CLI.hpp>

#include <weir/environment.hpp>

#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "cli/typed_command.hpp"

namespace weir::cli {
namespace {

class CommandLine final : public Arguments {
 public:
  explicit CommandLine(CLI::App& app) : app_(&app) {}

  void group(std::string heading) override { group_ = std::move(heading); }

  void option(const std::string& names, const std::string& placeholder, const std::string& help,
              Setter set) override {
    set = keeping(group_, names, std::move(set));
    const std::string name = names.substr(names.rfind(',') + 1);
    const auto set_or_explain = [name, set = std::move(set)](const std::string& typed) {
      try {
        set(typed);
      } catch (const InputError& error) {
        throw InputError(name + ": " + error.what());
      }
    };
    if (placeholder.ends_with("...")) {
      const auto set_each = [set_or_explain](const std::vector<std::string>& all) {
        for (const std::string& typed : all) set_or_explain(typed);
      };
      app_->add_option_function<std::vector<std::string>>(names, set_each, help)
          ->type_name(placeholder.substr(0, placeholder.size() - 3))
          ->allow_extra_args(!name.starts_with('-'))
          ->group(group_);
      return;
    }
    app_->add_option_function<std::string>(names, set_or_explain, help)
        ->type_name(placeholder)
        ->multi_option_policy(name.starts_with('-') ? CLI::MultiOptionPolicy::TakeLast
                                                    : CLI::MultiOptionPolicy::Throw)
        ->group(group_);
  }

  void flag(const std::string& names, const std::string& help, std::function<void()> set) override {
    set = keeping(group_, names, std::move(set));
    app_->add_flag_callback(names, std::move(set), help)->disable_flag_override()->group(group_);
  }

  void exclusive(const std::string& one, const std::string& other) override {
    app_->get_option(one)->excludes(other);
  }

 private:
  CLI::App* app_;
  std::string group_ = "Options";
};

Exit run(int argc, char** argv) {
  CLI::App app{"Weir tells how fast something is, how sure that figure is, and what limits it.",
               "weir"};
  app.set_version_flag("--version", "weir " + std::string{version()});
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(32);

  std::vector<std::pair<CLI::App*, std::unique_ptr<Command>>> commands;
  for (const auto make :
       {throughput_command, latency_command, capacity_command, compare_command, pipe_command,
        sweep_command, serve_command, env_command, report_command}) {
    std::unique_ptr<Command> command = make();
    const Command::Help help = command->help();
    CLI::App* parser =
        app.add_subcommand(help.name, help.summary)->footer("Examples:\n" + help.examples);
    CommandLine arguments(*parser);
    command->declare(arguments);
    commands.emplace_back(parser, std::move(command));
  }

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() != 0) throw InputError(error.what() + std::string{"; see --help"});
    std::ostringstream help;
    app.exit(error, help);
    print(help.str());
    return Exit::valid;
  }
  for (const auto& [parser, command] : commands) {
    if (parser->parsed()) keep_command_name(parser->get_name());
    if (parser->parsed()) return command->run();
  }
  print_error(app.help());
  return Exit::bad_input;
}

}  // namespace
}  // namespace weir::cli

int main(int argc, char** argv) {
  using weir::cli::Exit;
  weir::cli::prepare_process();
  try {
    return static_cast<int>(weir::cli::run(argc, argv));
  } catch (const weir::InputError& error) {
    weir::cli::complain(error.what());
    return static_cast<int>(Exit::bad_input);
  } catch (const std::exception& error) {
    weir::cli::complain(error.what());
    return static_cast<int>(Exit::could_not_measure);
  }
}
