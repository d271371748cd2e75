#include "sweep/commands.hpp"

#include <memory>

#include "link/analysis/metric_names.hpp"
#include "link/arguments.hpp"
#include "sweep/option_table.hpp"

namespace weir::sweep {
namespace {

template <class Options, class Check>
MeasuringCommand command(std::string name, void (*declare)(Arguments&, Options&), Check check,
                         std::vector<std::string> metrics) {
  const auto declare_fresh = [=](Arguments& arguments) -> MeasuringCommand::Check {
    const auto options = std::make_shared<Options>();
    declare(arguments, *options);
    return [options, check] { return check(*options); };
  };
  return {std::move(name), declare_fresh, std::move(metrics)};
}

}  // namespace

std::vector<std::string> MeasuringCommand::keys() const {
  OptionTable table;
  declare(table);
  return table.keys();
}

const std::vector<MeasuringCommand>& measuring_commands() {
  static const std::vector<MeasuringCommand> all{
      command("throughput", link::declare_link, check_throughput, link::throughput_metrics()),
      command("latency", link::declare_latency, check_latency, link::latency_metrics()),
      command("capacity", link::declare_capacity, check_capacity, link::capacity_metrics()),
  };
  return all;
}

}  // namespace weir::sweep
