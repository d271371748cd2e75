#include <weir/environment.hpp>
#include <weir/report.hpp>

#include "cli/delivery.hpp"

namespace weir::cli {
namespace {

class EnvCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {"env", "Describe this machine, and the settings that will hurt a measurement",
            "  weir env\n"
            "  weir env --anonymous --out machine.json"};
  }

  void declare(Arguments& arguments) override { destination_.declare(arguments); }

  Exit run() override {
    destination_.check();
    NamedResult named{"environment", {environment()}};
    Fields& here = named.result.environment;
    List advice;
    for (const auto& [problem, fix] : environment_advice(here)) {
      advice.emplace_back(Fields{{"problem", problem}, {"fix", fix}});
    }
    here["advice"] = std::move(advice);
    const bool saved = deliver(destination_, named, [&] { return describe_environment(here); });
    return saved ? Exit::valid : Exit::could_not_measure;
  }

 private:
  Destination destination_;
};

}  // namespace

std::unique_ptr<Command> env_command() { return std::make_unique<EnvCommand>(); }

}  // namespace weir::cli
