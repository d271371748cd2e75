#include <algorithm>

#include "cli/comparing.hpp"
#include "cli/terminal.hpp"
#include "core/require.hpp"
#include "history/kind/keys.hpp"

namespace weir::cli {
namespace {

class BisectCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {"bisect", "Find the commit that made something slower",
            "  weir bisect v1.0 main --build 'make bench' --program bench\n"
            "  weir bisect v1.0 main --build 'make bench' --program bench --filter sort\n"
            "  weir bisect v1.0 main --build make --commands --program './tool input.txt'"};
  }

  void declare(Arguments& arguments) override {
    arguments.text("GOOD", "COMMIT", "One that was fast", good_);
    arguments.text("BAD", "COMMIT", "A later one that is slower", bad_);
    comparing_.declare(arguments, "--program is a command line: compare time and peak memory");
    comparing_.declare_builds(arguments);
    comparing_.declare_commands(arguments);
    destination_.declare(arguments);
  }

  Exit run() override {
    require(!good_.empty() && !bad_.empty(), "give the good commit and the bad one; see --help");
    comparing_.check();
    destination_.check({}, saving::Endings::known);
    const history::BisectionKind& keys = history::bisection_kind();
    NamedResult named{std::string{keys.name}};
    try {
      host::ProgressLine line;
      comparing_.prepare(destination_, line);
      named.result = bisect(good_, bad_, comparing_.recipe(destination_), comparing_.options);
    } catch (const MeasureError& error) {
      return deliver_failure(destination_, keys.name, error);
    }
    const std::vector<Run>& runs = named.result.runs;
    if (!deliver(destination_, named, [&] { return to_console(named.result); })) {
      return Exit::could_not_measure;
    }
    if (!keys.has(runs.front())) complain("no case is slower, so there is no commit to find");
    const auto is_found = [&](const Run& run) { return !keys.commit.of(run).empty(); };
    return std::ranges::all_of(runs, is_found) ? Exit::valid : Exit::invalid;
  }

 private:
  std::string good_;
  std::string bad_;
  Comparing comparing_;
  Destination destination_;
};

}  // namespace

std::unique_ptr<Command> bisect_command() { return std::make_unique<BisectCommand>(); }

}  // namespace weir::cli
