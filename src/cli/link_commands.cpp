// weir throughput, latency and capacity.

#include "cli/delivery.hpp"
#include "cli/iperf3_hints.hpp"
#include "cli/link_progress.hpp"
#include "cli/terminal.hpp"
#include "core/require.hpp"
#include "core/text.hpp"
#include "link/arguments.hpp"
#include "link/kind/keys.hpp"

namespace weir::cli {
namespace {

/// A line break in a JSON document is never part of a string.
std::string on_one_line(std::string_view document) {
  std::string line;
  for (const std::string_view part : split(document, "\n")) line += trimmed(part);
  return line + '\n';
}

class LinkCommand : public Command {
 public:
  Exit refuse(const InputError& error) override { throw with_iperf3_hint(error); }

 protected:
  void declare_interval(Arguments& arguments) { progress_.declare(arguments); }
  Watch watch() { return progress_.watch(destination_); }

  void declare_output(Arguments& arguments) {
    destination_.declare(arguments);
    arguments.option("--format", "text|json|kv", "What to print (text); kv is name=value lines",
                     [this](const std::string& typed) {
                       require(typed == "text" || typed == "json" || typed == "kv",
                               "\"" + typed + "\" is not text, json or kv");
                       destination_.json = typed == "json";
                       key_values_ = typed == "kv";
                     });
    arguments.exclusive("--json", "--format");
  }

  /// Throws InputError if a file cannot be written, or is the token's.
  static void check(const Destination& destination) {
    const std::filesystem::path token_file = typed_value("--token-file").value_or("");
    destination.check({&token_file, 1});
  }

  /// Checks the files, measures, and delivers.
  Exit measure(const Kind& kind, const std::string& transport, const std::function<Result()>& take,
               const ConsoleOptions& console = {}) {
    check(destination_);
    NamedResult named{transport};
    try {
      named.result = take();
    } catch (const MeasureError& error) {
      named.result = failure(kind.name, transport, error);
    }
    progress_.finish();
    add_command(named.result);
    // Already now, for the notes that go to stderr.
    destination_.conceal(named.result);
    const Exit status = exit_for(named.result);
    for (const Run& run : named.result.runs) {
      if (run.status == Status::failed) complain(run.notes.front());
      if (run.status != Status::invalid || !key_values_) continue;
      // It may be invalid for several reasons.
      for (const std::string& note : run.notes) complain(note);
    }
    // After JSON lines, the document is one more.
    const bool is_a_line = progress_.has_interval() && std::exchange(destination_.json, false);
    const auto text = [&] {
      if (is_a_line) return on_one_line(to_json(named.result));
      std::erase_if(named.result.runs, [](const Run& run) { return run.status == Status::failed; });
      return key_values_ ? to_key_values(named.result) : to_console(named.result, console);
    };
    return deliver(destination_, named, text) ? status : Exit::could_not_measure;
  }

  [[nodiscard]] const Destination& destination() const { return destination_; }

 private:
  Destination destination_;
  LinkProgress progress_;
  bool key_values_ = false;
};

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
    declare_interval(arguments);
  }

  Exit run() override {
    return measure(link::throughput_kind(), options_.transport,
                   [this] { return measure_throughput(options_, watch()); });
  }

 private:
  LinkOptions options_;
};

class LatencyCommand final : public LinkCommand {
 public:
  [[nodiscard]] Help help() const override {
    return {"latency", "Measure how long a message takes there and back",
            "  weir latency -n 10000\n"
            "  weir latency --transport udp --rate 10kpps --hgrm latency.hgrm\n"
            "  weir latency --connections 1000 --reply-size 1k\n"
            "  weir latency HOST --load 500M --token-file token"};
  }

  void declare(Arguments& arguments) override {
    link::declare_latency(arguments, options_);
    declare_output(arguments);
    declare_interval(arguments);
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
      Result result = measure_latency(options_, watch());
      const Run& run = result.runs.front();
      if (!hgrm_.empty() && !run.distributions.empty()) {
        is_saved = try_to([&] { histogram.save_text(to_hgrm(run, options_.console.in_ticks)); });
      }
      return result;
    };
    const Exit status = measure(link::latency_kind(), options_.transport, take, options_.console);
    return is_saved ? status : Exit::could_not_measure;
  }

 private:
  link::LatencyArguments options_;
  std::string hgrm_;
};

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
    return measure(link::capacity_kind(), options_.transport,
                   [this] { return measure_capacity(options_, watch()); });
  }

 private:
  CapacityOptions options_;
};

}  // namespace

std::unique_ptr<Command> throughput_command() { return std::make_unique<ThroughputCommand>(); }
std::unique_ptr<Command> latency_command() { return std::make_unique<LatencyCommand>(); }
std::unique_ptr<Command> capacity_command() { return std::make_unique<CapacityCommand>(); }

}  // namespace weir::cli
