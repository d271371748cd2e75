#include "cli/command_line.hpp"

#include <vector>

#include <CLI/CLI.hpp>

#include "cli/terminal.hpp"
#include "cli/typed_command.hpp"

namespace weir::cli {
namespace {

/// Leaves out which options exclude each other, which would push the help of many to a second line.
class Formatter final : public CLI::Formatter {
 public:
  Formatter() { column_width(32); }

  std::string make_option_opts(const CLI::Option* option) const override {
    if (option->get_type_size() == 0) return "";
    return ' ' + option->get_type_name() + (option->get_expected_max() > 1 ? "..." : "");
  }
};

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

}  // namespace

Exit run_command(Command& command, std::span<const std::string> words) {
  const Command::Help help = command.help();
  CLI::App app{help.summary, "weir " + help.name};
  app.footer("Examples:\n" + help.examples);
  app.formatter(std::make_shared<Formatter>());
  CommandLine arguments(app);
  command.declare(arguments);
  try {
    app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
  } catch (const CLI::CallForHelp&) {
    if (command.speaks()) print(app.help());
    return Exit::valid;
  } catch (const CLI::ParseError& error) {
    return command.refuse(InputError(error.what() + std::string{"; see --help"}));
  } catch (const InputError& error) {
    return command.refuse(error);
  }
  keep_command_name(help.name);
  return command.run();
}

}  // namespace weir::cli
