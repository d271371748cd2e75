#include "cli/delivery.hpp"
#include "cli/live_line.hpp"
#include "core/require.hpp"
#include "link/arguments.hpp"

namespace weir::cli {
namespace {

class LatencyCommand final : public LinkCommand {
 public:
  [[nodiscard]] Help help() const override {
    return {"latency", "Measure how long a message takes there and back",
            "  weir latency -n 10000\n"
            "  weir latency --transport udp --rate 10kpps --hgrm latency.hgrm\n"
            "  weir latency HOST --load 500M --token-file token"};
  }

  void declare(Arguments& arguments) override {
    link::declare_latency(arguments, options_);
    declare_output(arguments);
    arguments.text("--hgrm", "FILE", "Save an HdrHistogram percentile table", hgrm_);
  }

  Exit run() override {
    require(hgrm_.empty() || !options_.all_sizes, "--hgrm holds one run, and --all makes many");
    Destination histogram{.force = destination().force};
    if (!hgrm_.empty()) histogram.files = {hgrm_};
    check(histogram);
    destination().check_apart("--hgrm", hgrm_);
    bool is_saved = true;
    const auto take = [&] {
      Result result = measure_latency(options_, watch_from_terminal());
      const Run& run = result.runs.front();
      if (!hgrm_.empty() && !run.distributions.empty()) {
        is_saved = try_to([&] { histogram.save_text(to_hgrm(run, options_.console.in_ticks)); });
      }
      return result;
    };
    const Exit status = measure(options_.transport, take, options_.console);
    return is_saved ? status : Exit::could_not_measure;
  }

 private:
  link::LatencyArguments options_;
  std::string hgrm_;
};

}  // namespace

std::unique_ptr<Command> latency_command() { return std::make_unique<LatencyCommand>(); }

}  // namespace weir::cli
