#include "cli/delivery.hpp"
#include "cli/live_line.hpp"
#include "link/arguments.hpp"

namespace weir::cli {
namespace {

class ThroughputCommand final : public LinkCommand {
 public:
  [[nodiscard]] Help help() const override {
    return {"throughput", "Measure what a link carries, and where packets die",
            "  weir throughput\n"
            "  weir throughput --transport udp --size 64 --seconds 2\n"
            "  weir throughput HOST --transport udp --rate 1G --token-file token"};
  }

  void declare(Arguments& arguments) override {
    link::declare_link(arguments, options_);
    declare_output(arguments);
  }

  Exit run() override {
    return measure(options_.transport,
                   [this] { return measure_throughput(options_, watch_from_terminal()); });
  }

 private:
  LinkOptions options_;
};

}  // namespace

std::unique_ptr<Command> throughput_command() { return std::make_unique<ThroughputCommand>(); }

}  // namespace weir::cli
