#include "profile/figures.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <span>

#include <fmt/format.h>

#include "profile/kind/keys.hpp"
#include "profile/wording.hpp"

namespace weir::profile {
namespace {

using namespace watch;

constexpr std::size_t most_jobs_stored = 64;
constexpr std::size_t most_waits_stored = 100;
/// Shorter ones, as a share of the run, are left out.
constexpr double least_wait_stored = 0.002;
/// Of each flame graph. The time of the others stays with their threads.
constexpr std::size_t most_stacks_stored = 4000;

/// After a smaller gain, the limit is what it was.
constexpr double least_gain_that_moves = 0.02;

double rounded(double number, double steps) { return std::round(number * steps) / steps; }
double as_percent(double share) { return rounded(100 * share, 100); }
double to_the_microsecond(double seconds) { return rounded(seconds, 1e6); }

std::string as_frame(std::string name) {
  std::ranges::replace(name, ';', ',');
  return name.empty() ? "[unknown]" : name;
}

class FindingsWriter {
 public:
  FindingsWriter(const Findings& findings, const Recording& recording)
      : findings_(findings),
        recording_(recording),
        tree_(recording.tree),
        wording_(findings, recording),
        jobs_(findings.jobs.all.size()) {
    std::iota(jobs_.begin(), jobs_.end(), 0);
    std::ranges::stable_sort(jobs_, std::greater{}, [&](JobId job) {
      const JobTimes& times = findings.job_times[job];
      return times.path_share * findings.seconds + times.cpu;
    });
    jobs_.resize(std::min(jobs_.size(), most_jobs_stored));
  }

  void write(Run& run) const {
    write_metrics(run);
    List places = list_of(findings_.prospects, &FindingsWriter::place_of);
    keys_.verdict.set(run, verdict_from(places.front().fields()));
    keys_.what_ifs.set(run, std::move(places));
    keys_.threads.set(run, list_of(jobs_, &FindingsWriter::job_of));
    const auto is_long = [&](const Waiting& wait) {
      return wait.seconds >= least_wait_stored * findings_.seconds;
    };
    const auto waits = static_cast<std::size_t>(std::ranges::count_if(findings_.waits, is_long));
    keys_.waits.set(run,
                    list_of(std::span{findings_.waits}.first(std::min(waits, most_waits_stored)),
                            &FindingsWriter::wait_of));
    keys_.phases.set(run, list_of(findings_.phases, &FindingsWriter::period_of));
    keys_.timeline.set(run, list_of(findings_.timeline, &FindingsWriter::period_of));
    keys_.path_stacks.set(run, stacks_of(findings_.on_path));
    keys_.cpu_stacks.set(run, stacks_of(findings_.on_cpu));
    run.notes = wording_.notes();
    write_coverage(run);
  }

 private:
  [[nodiscard]] List list_of(const auto& items, auto fields_of) const {
    List list;
    for (const auto& item : items) list.emplace_back((this->*fields_of)(item));
    return list;
  }

  [[nodiscard]] const std::string& job_name(JobId job) const {
    return findings_.jobs.all[job].name;
  }

  void write_metrics(Run& run) const {
    const Seconds cpu = std::chrono::nanoseconds{recording_.cpu};
    keys_.length.set(run, Seconds{findings_.seconds});
    keys_.cpu_time.set(run, cpu);
    keys_.cpu.set(run, as_percent(cpu.count() / findings_.seconds));
    keys_.cores.set(run, findings_.cores);
    keys_.thread_count.set(run, recording_.threads);
    keys_.process_count.set(run, recording_.processes);
    for (const auto& [key, count] : {std::pair{&keys_.switches, recording_.switches},
                                     {&keys_.samples, recording_.samples},
                                     {&keys_.lost_events, recording_.lost_events}}) {
      key->set(run, count);
      if (recording_.sight == Sight::proc) key->set_absent(run, recording_.hindrance);
    }
    keys_.crowded.set(run, as_percent(findings_.crowded_share));
    keys_.neighbours.set(run, as_percent(findings_.neighbour_share));
    keys_.gain_from_cores.set_absent(run, "the run could not be replayed");
    if (const auto gain = findings_.gain_from_cores) {
      keys_.gain_from_cores.set(run, as_percent(*gain));
    }
  }

  void write_coverage(Run& run) const {
    Nanos kept = 0;
    for (const Window& window : recording_.windows) kept += window.end - window.start;
    const double percent = as_percent(static_cast<double>(kept) * 1e-9 / findings_.seconds);
    keys_.analysed.set(run, percent);
    if (percent >= 100) return;
    run.notes.push_back(
        fmt::format("To bound the memory, {} stretches that are {} of the run stand for all of it.",
                    recording_.windows.size(), format_percent(percent)));
  }

  [[nodiscard]] Fields line_of(const SourceLine& line) const {
    const SourceKeys& keys = keys_.place.source;
    Fields fields;
    keys.function.set(fields, line.function);
    if (line.file.empty() || line.line <= 0) return fields;
    keys.file.set(fields, line.file);
    keys.line.set(fields, static_cast<std::uint64_t>(line.line));
    return fields;
  }

  [[nodiscard]] Fields place_of(const Prospect& prospect) const {
    const PlaceKeys& keys = keys_.place;
    const Target& target = prospect.target;
    Fields place;
    keys.label.set(place, wording_.label_of(target));
    keys.activity.set(place, target.activity);
    keys.thread.set(place, job_name(prospect.job));
    const std::string& function = tree_.functions[target.function].name;
    place[keys.function] = function.empty() ? Value{} : function;
    if (target.caller != no_function) keys.caller.set(place, tree_.functions[target.caller].name);
    if (target.is_inclusive) keys.inclusive.set(place, true);
    keys.stack.set(place, tree_.names(prospect.stack));
    std::vector<SourceLine> lines = tree_.lines(prospect.stack);
    std::erase_if(lines, [](const SourceLine& line) {
      return line.file.find("/include/c++/") != std::string::npos;
    });
    keys.lines.set(place, list_of(lines, &FindingsWriter::line_of));
    keys.path.set(place, as_percent(prospect.path_share));
    keys.locked.set(place, as_percent(prospect.locked_share));
    keys.cpu.set(place, as_percent(prospect.cpu_share));
    if (const auto gain = prospect.gain_from_a_fifth) keys.gain.set(place, as_percent(*gain));
    if (const auto gain = prospect.gain_from_twice) {
      keys.gain_from_twice.set(place, as_percent(*gain));
    }
    if (prospect.next && prospect.next != target &&
        prospect.gain_from_twice > least_gain_that_moves) {
      keys.next.set(place, wording_.label_of(*prospect.next));
    }
    return place;
  }

  [[nodiscard]] Fields verdict_from(const Fields& place) const {
    const ProfileVerdictKeys& keys = keys_.verdict_keys;
    Fields verdict;
    keys.limit.set(verdict, findings_.limit);
    keys.text.set(verdict, wording_.verdict());
    keys.evidence.set(verdict, recording_.sight);
    keys.confident.set(verdict, findings_.doubts.empty());
    keys.doubts.set(verdict, wording_.doubts());
    for (const auto& [key, value] : place) verdict[key] = value;
    if (findings_.limit == ProgramLimit::lock) keys.waiters.set(verdict, wording_.lock_waiters());
    return verdict;
  }

  [[nodiscard]] Fields job_of(JobId job) const {
    const JobKeys& keys = keys_.job;
    const JobTimes& times = findings_.job_times[job];
    Fields fields;
    keys.name.set(fields, job_name(job));
    keys.count.set(fields, findings_.jobs.all[job].threads);
    keys.alive.set(fields, to_the_microsecond(times.alive));
    keys.cpu.set(fields, to_the_microsecond(times.cpu));
    keys.core_wait.set(fields, to_the_microsecond(times.ready));
    keys.path.set(fields, as_percent(times.path_share));
    return fields;
  }

  [[nodiscard]] Fields wait_of(const Waiting& wait) const {
    const WaitKeys& keys = keys_.wait;
    Fields fields;
    keys.thread.set(fields, job_name(wait.waiter));
    if (wait.on) keys.on.set(fields, job_name(*wait.on));
    keys.activity.set(fields, wait.activity);
    if (wait.function != no_function) {
      keys.function.set(fields, tree_.functions[wait.function].name);
    }
    keys.length.set(fields, to_the_microsecond(wait.seconds));
    return fields;
  }

  [[nodiscard]] Fields period_of(const Period& period) const {
    const PeriodKeys& keys = keys_.period;
    Fields fields;
    keys.start.set(fields, to_the_microsecond(period.start));
    keys.length.set(fields, to_the_microsecond(period.seconds));
    if (period.cores.empty()) return fields;
    keys.busy_cores.set(
        fields, rounded(std::accumulate(period.cores.begin(), period.cores.end(), 0.0), 100));
    if (const auto most = std::ranges::max_element(period.path); *most > 0) {
      keys.thread.set(fields, job_name(static_cast<JobId>(most - period.path.begin())));
    }
    if (period.limit) keys.label.set(fields, wording_.label_of(*period.limit));
    List cores;
    for (const JobId job : jobs_) cores.emplace_back(rounded(period.cores[job], 100));
    keys.cores.set(fields, std::move(cores));
    return fields;
  }

  [[nodiscard]] std::string frames_of(Activity activity, JobId job, StackId stack) const {
    std::string frames = as_frame(job_name(job));
    const std::vector<std::string> names = tree_.names(stack);
    for (const auto& name : std::views::reverse(names)) frames += ';' + as_frame(name);
    if (activity == Activity::cpu) return frames;
    return fmt::format("{};[waits for {}]", frames, awaited_in(activity));
  }

  [[nodiscard]] List stacks_of(const std::vector<StackTime>& times) const {
    std::map<std::tuple<Activity, JobId, StackId>, double> by_stack;
    for (const StackTime& one : times) by_stack[{one.activity, one.job, one.stack}] += one.seconds;
    std::map<std::string, double> by_name;
    for (const auto& [place, seconds] : by_stack) {
      const auto& [activity, job, stack] = place;
      by_name[frames_of(activity, job, stack)] += seconds;
    }
    std::vector<std::pair<std::string, double>> all(by_name.begin(), by_name.end());
    std::ranges::stable_sort(all, std::greater{}, [](const auto& one) { return one.second; });
    std::map<std::string, double> rest;
    for (; all.size() > most_stacks_stored; all.pop_back()) {
      const auto& [frames, seconds] = all.back();
      rest[frames.substr(0, frames.find(';')) + ";[other stacks]"] += seconds;
    }
    all.insert(all.end(), rest.begin(), rest.end());
    List list;
    for (const auto& [frames, seconds] : all) {
      Fields fields;
      keys_.stack.frames.set(fields, frames);
      keys_.stack.length.set(fields, to_the_microsecond(seconds));
      list.emplace_back(std::move(fields));
    }
    return list;
  }

  const ProfileKind& keys_ = profile_kind();
  const Findings& findings_;
  const Recording& recording_;
  const CallTree& tree_;
  Wording wording_;
  /// Those that are stored, the weightiest first.
  std::vector<JobId> jobs_;
};

}  // namespace

void store_findings(Run& run, const Findings& findings, const Recording& recording) {
  if (!findings.prospects.empty()) return FindingsWriter{findings, recording}.write(run);
  run.status = Status::failed;
  run.notes.emplace_back(
      "Nothing was seen of the program. It ended at once, or gained privileges, as setuid does.");
}

}  // namespace weir::profile
