#include <weir/environment.hpp>
#include <weir/report.hpp>

#include "cli/output.hpp"
#include "cli/terminal.hpp"

namespace weir::cli {
namespace {

List stored_advice(const Fields& environment) {
  List list;
  for (const auto& [problem, fix] : environment_advice(environment)) {
    list.emplace_back(Fields{{"problem", problem}, {"fix", fix}});
  }
  return list;
}

class Env final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {"env", "Describe this machine, and the settings that will hurt a measurement",
            "  weir env\n"
            "  weir env --anonymous --out machine.json"};
  }

  void declare(Arguments& arguments) override { destination_.declare(arguments); }

  Exit run() override {
    destination_.check();
    Result result{environment()};
    if (destination_.anonymous) anonymise(result);
    result.environment["advice"] = stored_advice(result.environment);
    const bool saved = destination_.save(NamedResult{"environment", result});
    print(destination_.json ? to_json(result) : describe_environment(result.environment));
    return saved ? Exit::valid : Exit::could_not_measure;
  }

 private:
  Destination destination_;
};

}  // namespace

std::unique_ptr<Command> env_command() { return std::make_unique<Env>(); }

}  // namespace weir::cli
