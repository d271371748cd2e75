/// The kind "profile": all that such a run stores. docs/results.md says what each key means.
#pragma once

#include "core/kind.hpp"
#include "watch/analysis/findings.hpp"

namespace weir::profile {

using watch::Activity;
using watch::ProgramLimit;
using watch::Sight;

std::vector<Key::Word> activity_words();

struct SourceKeys {
  Shape shape;
  Field<std::string> function{shape, "function", {.required = true}};
  Field<std::string> file{shape, "source"};
  Field<std::uint64_t> line{shape, "line"};
};

/// Where time is spent. The verdict and each what-if have these.
struct PlaceKeys {
  Shape shape;
  SourceKeys source;
  Field<std::string> label{shape, "label", {.required = true}};
  Field<Activity> activity{shape, "activity", {.required = true, .words = activity_words()}};
  Field<std::string> thread{shape, "thread", {.required = true}};
  Field<std::string> function{shape, "function", {.required = true, .nullable = true}};
  Field<std::string> caller{shape, "caller"};
  Field<bool> inclusive{shape, "inclusive"};
  Field<std::vector<std::string>> stack{shape, "stack", {.required = true}};
  Field<List> lines{shape, "lines", {.shape = &source.shape}};
  Field<double> path{shape, "path_percent", {.required = true}};
  Field<double> locked{shape, "locked_percent"};
  Field<double> cpu{shape, "cpu_percent"};
  Field<double> gain{shape, "gain_percent"};
  Field<double> gain_from_twice{shape, "twice_gain_percent"};
  Field<std::string> next{shape, "next"};
};

struct ProfileVerdictKeys : PlaceKeys {
  Field<ProgramLimit> limit{shape,
                            "limit",
                            {.required = true,
                             .words = {{ProgramLimit::cpu, "cpu"},
                                       {ProgramLimit::waiting, "waiting"},
                                       {ProgramLimit::lock, "lock"},
                                       {ProgramLimit::cores, "cores"},
                                       {ProgramLimit::input, "input"}}}};
  Field<Sight> evidence{
      shape,
      "evidence",
      {.required = true,
       .words = {
           {Sight::wakeups, "wakeups"}, {Sight::switches, "switches"}, {Sight::proc, "proc"}}}};
  Field<bool> confident{shape, "confident", {.required = true}};
  Field<std::vector<std::string>> doubts{shape, "doubts"};
  Field<std::vector<std::string>> waiters{shape, "waiters"};
  Field<std::string> text{shape, "text", {.required = true}};
};

struct JobKeys {
  Shape shape;
  Field<std::string> name{shape, "name", {.required = true}};
  Field<std::uint64_t> count{shape, "count", {.required = true}};
  Field<double> alive{shape, "seconds", {.required = true}};
  Field<double> cpu{shape, "cpu_seconds", {.required = true}};
  Field<double> core_wait{shape, "core_wait_seconds", {.required = true}};
  Field<double> path{shape, "path_percent", {.required = true}};
};

struct WaitKeys {
  Shape shape;
  Field<std::string> thread{shape, "thread", {.required = true}};
  Field<std::string> on{shape, "on"};
  Field<Activity> activity{shape, "activity", {.required = true, .words = activity_words()}};
  Field<std::string> function{shape, "function"};
  Field<double> length{shape, "seconds", {.required = true}};
};

struct PeriodKeys {
  Shape shape;
  Field<double> start{shape, "start_seconds", {.required = true}};
  Field<double> length{shape, "seconds", {.required = true}};
  Field<double> busy_cores{shape, "busy_cores"};
  /// Who has most of the critical path, and what has.
  Field<std::string> thread{shape, "thread"};
  Field<std::string> label{shape, "label"};
  /// A number for each of the run's threads.
  Field<List> cores{shape, "thread_cores"};
};

struct StackKeys {
  Shape shape;
  /// The thread and its calls, the outermost first, with semicolons between.
  Field<std::string> frames{shape, "frames", {.required = true}};
  Field<double> length{shape, "seconds", {.required = true}};
};

struct ProfileKind : Kind {
  ProfileKind();

  Metric<Seconds> length{metrics, "seconds", {.required = true, .leads = true}};
  Metric<Seconds> cpu_time{metrics, "cpu_seconds"};
  Metric<double> cpu{metrics, "cpu_percent"};
  Metric<double> cores{metrics, "cores"};
  Metric<std::uint64_t> thread_count{metrics, "thread_count"};
  Metric<std::uint64_t> process_count{metrics, "process_count"};
  Metric<std::uint64_t> switches{metrics, "context_switch_count"};
  Metric<std::uint64_t> samples{metrics, "sample_count"};
  Metric<std::uint64_t> lost_events{metrics, "lost_event_count"};
  Metric<double> analysed{metrics, "analysed_percent"};
  Metric<double> crowded{metrics, "crowded_percent"};
  Metric<double> neighbours{metrics, "neighbour_percent"};
  Metric<double> gain_from_cores{metrics, "more_cores_gain_percent"};

  Parameter<std::vector<std::string>> program{parameters, "command", {.usual = "*"}};
  Parameter<int> process{parameters, "pid", {.identifies = false, .usual = "*"}};

  ProfileVerdictKeys verdict_keys;
  PlaceKeys place;
  JobKeys job;
  WaitKeys wait;
  PeriodKeys period;
  StackKeys stack;

  Detail<Fields> verdict{details, "verdict", {.required = true, .shape = &verdict_keys.shape}};
  Detail<List> what_ifs{details, "what_if", {.shape = &place.shape}};
  Detail<List> threads{details, "threads", {.shape = &job.shape}};
  Detail<List> waits{details, "waits", {.shape = &wait.shape}};
  Detail<List> phases{details, "phases", {.shape = &period.shape}};
  Detail<List> timeline{details, "timeline", {.shape = &period.shape}};
  Detail<List> path_stacks{details, "path_stacks", {.shape = &stack.shape}};
  Detail<List> cpu_stacks{details, "cpu_stacks", {.shape = &stack.shape}};
  Detail<int> exit_status{details, "exit_status"};
};

const ProfileKind& profile_kind();

/// What a thread waits for, or does: "a timer", "the disk".
std::string_view awaited_in(Activity activity);

}  // namespace weir::profile
