#include "pipeline/shell/conclusion.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include <weir/units.hpp>

#include "pipeline/edit_run.hpp"

namespace weir::pipeline::shell {
namespace {

/// The kernel counts a running thread's time in ticks of up to 10 ms.
constexpr Seconds shortest_run{0.05};
/// A share of the run that is worth a note.
constexpr double notable_share = 0.1;

/// The names of the stages for which `test` holds: "a", "b", "c" and 3 more.
template <class Test>
std::string listed(const Watcher& watcher, Test test) {
  constexpr std::size_t most = 3;
  std::string text;
  std::size_t count = 0;
  for (std::size_t stage = 0; stage < watcher.graph().stages.size(); ++stage) {
    if (!test(stage) || ++count > most) continue;
    text += fmt::format("{}\"{}\"", count > 1 ? ", " : "", watcher.graph().stages[stage].name);
  }
  return count > most ? fmt::format("{} and {} more", text, count - most) : text;
}

bool without_figures(Fields& part, std::size_t /*position*/) {
  Fields kept;
  for (const auto& [key, value] : part) {
    if (key != "rank") kept[key] = key == "metrics" ? Value{Fields{}} : value;
  }
  part = std::move(kept);
  return true;
}

void refuse_short(Run& run, Seconds length) {
  withdraw_verdict(run, fmt::format("The pipeline ran for {}, too briefly to measure its stages' "
                                    "times, its pipes or its bottleneck. That takes {} or more; "
                                    "give it more input.",
                                    weir::to_string(length), weir::to_string(shortest_run)));
  edit_list(run, "stages", without_figures);
  edit_list(run, "channels", without_figures);
  run.metrics = {};
  run.metrics.set("seconds", length.count());
}

/// A stage is someone else's program, so the analysis's advice on its code does not fit.
void advise(Run& run, bool waits_for_reader) {
  const std::string limit = verdict_text(run, "limit");
  if (limit.empty() || limit == "cores" || limit == "input") return;
  if (waits_for_reader) return set_repair(run, "Speed up whatever reads the pipeline's output.");
  set_repair(run, limit == "waiting"
                      ? "A faster processor will not help: shorten what it waits for, or run "
                        "several at once, as xargs -P does."
                      : "Give it less to do or cheaper options, or use a faster or parallel "
                        "program in its place.");
}

}  // namespace

void conclude(Run& run, const Watcher& watcher) {
  const Seconds length{run.metrics.number("seconds").value_or(0)};
  if (length < shortest_run) return refuse_short(run, length);

  const std::string unseen = listed(watcher, [&](auto stage) { return !watcher.has_seen(stage); });
  edit_list(run, "stages", [&](Fields& stage, std::size_t position) {
    return watcher.has_seen(position) || without_figures(stage, position);
  });
  const bool saw_none =
      std::ranges::none_of(std::views::iota(std::size_t{0}, watcher.graph().stages.size()),
                           [&](std::size_t stage) { return watcher.has_seen(stage); });
  if (saw_none) {
    return withdraw_verdict(run, "The pipeline never ran, or ended before a sample.");
  }
  if (watcher.unplaced_time() > notable_share * length) {
    return withdraw_verdict(
        run, fmt::format("No process of its own was found for {}, so no stage can be blamed. Some "
                         "shells run the last stage themselves: put it in ( ), or use bash.",
                         unseen));
  }
  // A pipe's size is the kernel's.
  edit_list(run, "what_if",
            [](Fields& one, std::size_t) { return one.find("channel") == nullptr; });

  const double output_wait = std::min(watcher.output_wait() / length, 1.0);
  const std::string last = run.details.at("stages").list().back().fields().at("name").text();
  advise(run, output_wait > 0.5 && verdict_text(run, "stage") == last);
  const auto note = [&](bool applies, std::string text) {
    if (applies) run.notes.push_back(std::move(text));
  };
  note(!unseen.empty(),
       fmt::format("There are no figures for {}, which ended before a sample.", unseen));
  const std::string uncounted = listed(watcher, [&](std::size_t stage) {
    return stage > 0 && watcher.has_seen(stage - 1) && !watcher.trusts_bytes(stage - 1);
  });
  note(!uncounted.empty(),
       fmt::format("The bytes that reached {} are unknown: they came only at the very end, or the "
                   "kernel's counts are hidden, include other files or leave out spliced data.",
                   uncounted));
  note(output_wait > notable_share,
       fmt::format("For {:.0f}% of the time, the last stage waited for whatever reads the "
                   "pipeline's output.",
                   100 * output_wait));
  note(watcher.graph().stages.size() == 1,
       "The text has no | outside quotes, loops and brackets, so all of it is one stage.");
}

}  // namespace weir::pipeline::shell
