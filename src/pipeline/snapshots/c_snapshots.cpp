// The C front: <weir/pipeline_snapshots.h>.

#include <weir/pipeline_snapshots.h>

#include <array>
#include <cmath>
#include <map>
#include <utility>

#include <fmt/format.h>

#include <weir/pipeline_snapshots.hpp>

#include "core/c_calls.hpp"
#include "core/printable.hpp"
#include "host/streams.hpp"
#include "saving/destination.hpp"

using weir::given;
using weir::InputError;
using weir::Seconds;

// NOLINTNEXTLINE(readability-identifier-naming): it is the C API's name.
struct weir_snapshots {
  explicit weir_snapshots(std::string_view name) : taken(std::string{name}) {}

  struct Unfinished {
    weir::Snapshot snapshot;
    std::map<std::string, std::size_t, std::less<>> stages;
    std::map<std::string, std::size_t, std::less<>> edges;
    bool bad = false;
  };

  weir::PipelineSnapshots taken;
  Unfinished next;
  std::string text;
  weir::KeptError error{weir::KeptError::Keep::latest};
};

namespace {

/// Returns 0, or -1 having kept the message.
template <class Work>
int snapshots_call(weir_snapshots* snapshots, Work work) noexcept {
  const auto succeeds = [&] {
    work();
    return true;
  };
  return snapshots != nullptr && snapshots->error.guard(succeeds) ? 0 : -1;
}

/// The first error spoils the snapshot.
template <class Work>
void fill_in(weir_snapshots* snapshots, Work work) noexcept {
  if (snapshots != nullptr && !snapshots->next.bad)
    snapshots->next.bad = snapshots_call(snapshots, work) != 0;
}

template <class Entry>
Entry& entry(std::vector<Entry>& entries, auto& positions, std::string_view name) {
  auto found = positions.find(name);
  if (found == positions.end()) {
    found = positions.emplace(name, entries.size()).first;
    entries.push_back({.name = found->first});
  }
  return entries[found->second];
}

weir::StageSnapshot& stage_named(weir_snapshots& snapshots, const char* name) {
  return entry(snapshots.next.snapshot.stages, snapshots.next.stages,
               given(name, "a stage's name"));
}

std::uint64_t count(double value, std::string_view owner, double most = 9e18) {
  if (value >= 0 && value <= most) return static_cast<std::uint64_t>(std::round(value));
  throw InputError(fmt::format("\"{}\" cannot have a count of {}", weir::printable(owner), value));
}

void set(weir::StageSnapshot& stage, weir_stage_figure figure, double value) {
  using Stage = weir::StageSnapshot;
  constexpr std::array times{&Stage::working, &Stage::starved, &Stage::blocked, &Stage::cpu,
                             &Stage::run_queue};
  if (figure >= WEIR_STAGE_WORKING && figure <= WEIR_STAGE_RUN_QUEUE) {
    stage.*times[static_cast<std::size_t>(figure - WEIR_STAGE_WORKING)] = Seconds{value};
  } else if (figure == WEIR_STAGE_WORKERS) {
    stage.workers = static_cast<int>(count(value, stage.name, 1e9));
  } else if (figure == WEIR_STAGE_LIVE) {
    stage.live = value != 0;
  } else if (figure == WEIR_STAGE_ITEMS) {
    stage.items = count(value, stage.name);
  } else if (figure == WEIR_STAGE_ITEM_TIME) {
    stage.item_times.emplace_back(value);
  } else if (figure == WEIR_STAGE_FINISHED) {
    stage.finished = value != 0;
  } else if (figure == WEIR_STAGE_QUEUED || figure == WEIR_STAGE_WAKE_PENDING) {
    (figure == WEIR_STAGE_QUEUED ? stage.queued : stage.wake_pending) = value != 0;
  } else {
    throw InputError(fmt::format("{} is not a figure of a stage", static_cast<int>(figure)));
  }
}

}  // namespace

weir_snapshots* weir_snapshots_open(const char* name) {
  return weir::KeptError{}.guard([&] { return new weir_snapshots{given(name, "the name")}; });
}

void weir_snapshots_configure(weir_snapshots* snapshots, const char* key, const char* value) {
  snapshots_call(snapshots,
                 [&] { snapshots->taken.configure(given(key, "a key"), given(value, "a value")); });
}

void weir_snapshots_stage(weir_snapshots* snapshots, const char* stage, weir_stage_figure figure,
                          double value) {
  fill_in(snapshots, [&] { set(stage_named(*snapshots, stage), figure, value); });
}

void weir_snapshots_pool(weir_snapshots* snapshots, const char* stage, const char* pool,
                         int threads) {
  fill_in(snapshots, [&] {
    weir::StageSnapshot& member = stage_named(*snapshots, stage);
    member.pool = given(pool, "a pool's name");
    member.pool_threads = threads;
  });
}

void weir_snapshots_waits_on(weir_snapshots* snapshots, const char* stage, const char* edge) {
  fill_in(snapshots,
          [&] { stage_named(*snapshots, stage).waits_on = given(edge, "an edge's name"); });
}

void weir_snapshots_edge(weir_snapshots* snapshots, const char* edge, weir_edge_figure figure,
                         double value) {
  fill_in(snapshots, [&] {
    using Edge = weir::EdgeSnapshot;
    constexpr std::array figures{&Edge::capacity, &Edge::fill,  &Edge::peak_fill, &Edge::pushes,
                                 &Edge::pops,     &Edge::drops, &Edge::overflows, &Edge::bytes};
    const auto index = static_cast<std::size_t>(figure);
    if (index >= figures.size())
      throw InputError(fmt::format("{} is not a figure of an edge", index));
    Edge& named =
        entry(snapshots->next.snapshot.edges, snapshots->next.edges, given(edge, "an edge's name"));
    named.*figures[index] = count(value, edge);
  });
}

void weir_snapshots_media_time(weir_snapshots* snapshots, double seconds) {
  fill_in(snapshots, [&] { snapshots->next.snapshot.media_time = Seconds{seconds}; });
}

void weir_snapshots_latency(weir_snapshots* snapshots, double seconds) {
  fill_in(snapshots, [&] { snapshots->next.snapshot.latencies.emplace_back(seconds); });
}

int weir_snapshots_add(weir_snapshots* snapshots, double seconds) {
  if (snapshots == nullptr) return -1;
  weir_snapshots::Unfinished draft = std::exchange(snapshots->next, {});
  if (seconds != WEIR_SNAPSHOT_NOW) draft.snapshot.time = Seconds{seconds};
  return draft.bad ? -1 : snapshots_call(snapshots, [&] { snapshots->taken.add(draft.snapshot); });
}

int weir_snapshots_report(weir_snapshots* snapshots, const char* file) {
  return snapshots_call(snapshots, [&] {
    const weir::Result result = snapshots->taken.result();
    if (file != nullptr) {
      return weir::saving::checked_destination(file, weir::saving::Endings::known)
          .save({result.runs.front().name, result});
    }
    if (!weir::host::print_error(weir::to_console(result))) {
      throw weir::MeasureError("cannot write the report to stderr");
    }
  });
}

const char* weir_snapshots_json(weir_snapshots* snapshots) {
  const int status = snapshots_call(
      snapshots, [&] { snapshots->text = weir::to_json(snapshots->taken.result()); });
  return status == 0 ? snapshots->text.c_str() : nullptr;
}

const char* weir_snapshots_stall_report(weir_snapshots* snapshots) {
  const int status =
      snapshots_call(snapshots, [&] { snapshots->text = snapshots->taken.stall_report(); });
  return status == 0 ? snapshots->text.c_str() : nullptr;
}

int weir_snapshots_status(const weir_snapshots* snapshots) { return weir::status_of(snapshots); }

const char* weir_snapshots_error(const weir_snapshots* snapshots) {
  return weir::message_of(snapshots);
}

void weir_snapshots_close(weir_snapshots* snapshots) { delete snapshots; }
