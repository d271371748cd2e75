#include <cmath>

#include <fmt/format.h>

#include "core/require.hpp"
#include "timing/command_runs.hpp"
#include "timing/hyperfine.hpp"
#include "timing/kind/keys.hpp"

namespace weir::timing {
namespace {

/// Some thirty years.
constexpr double longest_seconds = 1e9;

Nanoseconds time_in(Node figure, std::string_view key) {
  const double seconds = figure.number().value_or(-1);
  require(seconds >= 0 && seconds <= longest_seconds, fmt::format("\"{}\" holds no time", key));
  return Seconds{seconds};
}

void load_times(Run& run, Node entry) {
  const CommandKind& keys = command_kind();
  std::vector<double> times;
  for (const Node time : entry["times"].items()) times.push_back(time_in(time, "times").count());
  if (!times.empty()) return set_times(run, std::move(times));
  keys.real_time.set(run, time_in(entry["mean"], "mean"));
  for (const auto& [key, metric] : {std::pair{"median", &keys.median},
                                    {"min", &keys.least},
                                    {"max", &keys.most},
                                    {"stddev", &keys.deviation}}) {
    if (entry[key].number()) metric->set(run, time_in(entry[key], key));
  }
}

Run load_command(Node entry) {
  const CommandKind& keys = command_kind();
  Run run{.kind = std::string{keys.name}};
  require(!entry["command"].string().empty(), "it has no \"command\"");
  keys.label.set(run, std::string{entry["command"].string()});
  if (!entry["parameters"].fields().empty()) keys.variables.set(run, entry["parameters"].fields());
  load_times(run, entry);
  if (entry["user"].exists() && entry["system"].exists()) {
    const Nanoseconds user = time_in(entry["user"], "user");
    const Nanoseconds system = time_in(entry["system"], "system");
    keys.user_time.set(run, user);
    keys.system_time.set(run, system);
    keys.cpu_time.set(run, user + system);
  }
  // Its memory_usage_byte is the highest peak of all that it has run so far, and is left out.
  if (std::ranges::any_of(entry["exit_codes"].items(),
                          [](Node code) { return code.integer() != 0; })) {
    keys.exit_codes.set(run, entry["exit_codes"].list());
    run.notes.emplace_back("Not every run exited with status 0.");
  }
  if (keys.least.of(run) == 0.0) {
    invalidate(run, "hyperfine took a shell's start from each time, and left 0; give it -N.");
  }
  return run;
}

}  // namespace

bool is_hyperfine_json(Node document) {
  const List& results = document["results"].list();
  return results.empty() ? document["results"].exists() && document.fields().size() == 1
                         : Node{results.front()}["command"].exists();
}

Result load_hyperfine(Node document) {
  Result result;
  result.environment["hyperfine"] = Fields{};
  for (const Node entry : document["results"].items()) {
    try {
      result.runs.push_back(load_command(entry));
    } catch (const InputError& error) {
      throw InputError(fmt::format("result {}: {}", result.runs.size() + 1, error.what()));
    }
  }
  name_runs(result.runs);
  return result;
}

}  // namespace weir::timing
