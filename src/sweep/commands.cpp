#include "sweep/commands.hpp"

#include <memory>

#include "link/arguments.hpp"
#include "link/kind/keys.hpp"
#include "sweep/spelling.hpp"

namespace weir::sweep {
namespace {

template <class Options, class Check>
MeasuringCommand command(const Kind& kind, void (*declare)(Arguments&, Options&), Check check) {
  const auto declare_fresh = [=](Arguments& arguments) -> MeasuringCommand::Check {
    const auto options = std::make_shared<Options>();
    declare(arguments, *options);
    return [options, check] { return check(*options); };
  };
  return {std::string{kind.name}, declare_fresh, &kind.metrics};
}

}  // namespace

std::vector<std::string> MeasuringCommand::keys() const {
  Arguments arguments;
  declare(arguments);
  std::vector<std::string> all;
  for (const DeclaredOption& option : arguments.options()) all.push_back(option_key(option.name()));
  return all;
}

const std::vector<MeasuringCommand>& measuring_commands() {
  static const std::vector<MeasuringCommand> all{
      command(link::throughput_kind(), link::declare_link, check_throughput),
      command(link::latency_kind(), link::declare_latency, check_latency),
      command(link::capacity_kind(), link::declare_capacity, check_capacity),
  };
  return all;
}

}  // namespace weir::sweep
