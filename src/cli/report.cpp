#include <fmt/format.h>

#include <weir/environment.hpp>
#include <weir/fleet_verdict.hpp>
#include <weir/report.hpp>

#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "core/printable.hpp"
#include "host/environment/pseudonyms.hpp"
#include "report/planned_runs.hpp"
#include "saving/destination.hpp"

namespace weir::cli {
namespace {

void show(const std::vector<NamedResult>& inputs) {
  std::string text;
  for (const auto& [label, result] : inputs) {
    if (inputs.size() > 1) text += fmt::format("== {}\n\n", printable(label));
    const std::string warning = report::unfinished_warning(result);
    if (!warning.empty()) text += warning + "\n\n";
    text += result.runs.empty() ? "There are no runs.\n\n" : to_console(result) + '\n';
  }
  text.pop_back();
  print(text);
}

class ReportCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {"report", "Turn results into a page, Markdown or CSV",
            "  weir report result.json\n"
            "  weir report results/ --out report.html --out report.md\n"
            "  weir report before/ after/ --out both.html"};
  }

  void declare(Arguments& arguments) override {
    arguments.option("INPUT", "PATH...",
                     "Result files or folders, or other tools' JSON; shown side by side",
                     [this](const std::string& typed) { inputs_.emplace_back(typed); });
    destination_.declare_files(arguments, "Write FILE.html, FILE.md or FILE.csv; may be repeated");
  }

  Exit run() override {
    if (inputs_.empty()) throw InputError("give a result file or folder; see --help");
    destination_.check(inputs_, saving::Endings::reports);
    std::vector<NamedResult> inputs = load_inputs(inputs_);
    // One set for all, so that different hosts stay different.
    host::Pseudonyms names;
    for (auto& [label, result] : inputs) {
      judge_unfinished_fleets(result);
      if (destination_.anonymous) host::anonymise(names, result);
    }
    for (NamedResult& input : inputs) {
      names.add_users_in(input.label);
      if (destination_.anonymous) input.label = names.without_hosts(input.label);
    }
    destination_.save_reports(inputs);
    if (destination_.files.empty()) show(inputs);
    return Exit::valid;
  }

 private:
  std::vector<std::filesystem::path> inputs_;
  saving::Destination destination_;
};

}  // namespace

std::unique_ptr<Command> report_command() { return std::make_unique<ReportCommand>(); }

}  // namespace weir::cli
