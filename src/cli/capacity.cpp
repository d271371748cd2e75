#include "cli/delivery.hpp"
#include "cli/live_line.hpp"
#include "link/arguments.hpp"

namespace weir::cli {
namespace {

class CapacityCommand final : public LinkCommand {
 public:
  [[nodiscard]] Help help() const override {
    return {
        "capacity",
        "Find the highest rate that a link carries without loss. --rate is the most to try, and "
        "--seconds the length of the final trials",
        "  weir capacity --size 64 --seconds 1\n"
        "  weir capacity HOST --rate 10G --loss 0.1% --token-file token"};
  }

  void declare(Arguments& arguments) override {
    link::declare_capacity(arguments, options_);
    declare_output(arguments);
  }

  Exit run() override {
    return measure(options_.transport,
                   [this] { return measure_capacity(options_, watch_from_terminal()); });
  }

 private:
  CapacityOptions options_;
};

}  // namespace

std::unique_ptr<Command> capacity_command() { return std::make_unique<CapacityCommand>(); }

}  // namespace weir::cli
