#include "cli/link_arguments.hpp"
#include "cli/live_line.hpp"
#include "cli/output.hpp"

namespace weir::cli {
namespace {

class Latency final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {"latency", "Measure how long a message takes there and back",
            "  weir latency -n 10000\n"
            "  weir latency --transport udp --rate 10kpps --hgrm latency.hgrm\n"
            "  weir latency HOST --load 500M --token-file token"};
  }

  void declare(Arguments& arguments) override {
    declare_link_arguments(arguments, options_);
    arguments.group("Traffic");
    arguments.parsed("--load", "RATE", "Fill the link meanwhile with a stream of this rate",
                     options_.load, parse_rate);
    arguments.parsed("--load-size", "BYTES", "Payload in a message of the load", options_.load_size,
                     parse_size);
    arguments.parsed("--load-streams", "N", "Streams of the load (1)", options_.load_streams,
                     parse_count);
    output_.declare(arguments);
    arguments.flag("-H,--report-histogram", "List the samples, sorted", console_.list_sorted);
    arguments.flag("-U,--report-unsorted", "List the samples in the order taken",
                   console_.list_unsorted);
    arguments.flag("-C,--report-cycles", "Give times in clock ticks", console_.in_ticks);
    arguments.text("--hgrm", "FILE", "Save an HdrHistogram percentile table", hgrm_);
  }

  Exit run() override {
    options_.keep_samples = console_.list_sorted || console_.list_unsorted;
    options_.report_ticks = console_.in_ticks;
    if (!hgrm_.empty()) check_writable(hgrm_);
    std::string table;
    const auto measure = [&] {
      Result result = measure_latency(options_, watch_from_terminal());
      const Run& run = result.runs.front();
      if (!run.distributions.empty()) table = to_hgrm(run, console_.in_ticks);
      return result;
    };
    const Exit status = output_.deliver("latency", options_.transport, measure, console_);
    if (!hgrm_.empty() && !table.empty()) write_file(hgrm_, table);
    return status;
  }

 private:
  LatencyOptions options_;
  ConsoleOptions console_;
  std::string hgrm_;
  Output output_;
};

}  // namespace

std::unique_ptr<Command> latency_command() { return std::make_unique<Latency>(); }

}  // namespace weir::cli
