#include "watch/analysis/jobs.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

namespace weir::watch {
namespace {

/// Threads do the same job if they have this share of their time in common.
constexpr double same_job_overlap = 0.5;
/// Among threads of one name. Each new thread is compared with all of them.
constexpr std::size_t most_jobs_of_a_name = 64;

/// A function and its caller, so that threads which only share a helper stay apart.
using Habit = std::pair<FunctionId, FunctionId>;

struct ThreadHabits {
  /// Waits have their own tally, which counts only for a thread that hardly runs. Otherwise all
  /// that wait in one queue's pop() would be alike.
  [[nodiscard]] const std::map<Habit, double>& telling() const {
    constexpr double few_samples = 8;
    return samples >= few_samples || waiting.empty() ? running : waiting;
  }

  const ThreadRecord* record = nullptr;
  std::map<Habit, double> running, waiting;
  double samples = 0;
  /// The outermost function of its own.
  std::map<FunctionId, double> entries;
};

void add_habit(ThreadHabits& habits, std::map<Habit, double>& tally, const CallTree& tree,
               StackId stack, double time) {
  const StackId own = tree.own_call(stack);
  if (tree.function_at(own).author == Author::runtime && tree.calls[own].caller == no_stack) return;
  tally[{tree.calls[own].function, tree.own_function(tree.calls[own].caller)}] += time;
  FunctionId entry = no_function;
  for (; stack != no_stack; stack = tree.calls[stack].caller) {
    const CallTree::Function& function = tree.function_at(stack);
    const bool has_name = function.name.find_first_of("{+") == std::string::npos;
    if (function.author == Author::program && has_name) entry = tree.calls[stack].function;
  }
  habits.entries[entry] += time;
}

double overlap_of(const std::map<Habit, double>& one, const std::map<Habit, double>& other) {
  double one_total = 0;
  double other_total = 0;
  for (const auto& [habit, time] : one) one_total += time;
  for (const auto& [habit, time] : other) other_total += time;
  double overlap = 0;
  for (const auto& [habit, time] : one) {
    const auto found = other.find(habit);
    if (found != other.end()) overlap += std::min(time / one_total, found->second / other_total);
  }
  return overlap;
}

template <class Key>
Key heaviest_of(const std::map<Key, double>& tally) {
  const auto found = std::ranges::max_element(tally, {}, [](auto& entry) { return entry.second; });
  return found != tally.end() ? found->first : Key{};
}

std::map<std::uint64_t, ThreadHabits> habits_in(const Recording& recording) {
  std::map<std::uint64_t, ThreadHabits> all;
  for (const Window& window : recording.windows) {
    for (const ThreadRecord& thread : window.threads) {
      ThreadHabits& habits = all[thread.serial];
      habits.record = &thread;
      habits.samples += static_cast<double>(thread.samples.size());
      std::map<StackId, Nanos> running, waiting;
      for (const StackSample& sample : thread.samples)
        running[sample.stack] += recording.sample_period * sample.periods;
      for (const Pause& pause : thread.pauses)
        waiting[pause.site.stack] += pause.end - pause.start + 1;
      for (const auto& [stack, time] : running) {
        add_habit(habits, habits.running, recording.tree, stack, static_cast<double>(time));
      }
      for (const auto& [stack, time] : waiting) {
        add_habit(habits, habits.waiting, recording.tree, stack, static_cast<double>(time));
      }
    }
  }
  return all;
}

/// "worker" for "worker-12". A name that was never set is the program's.
std::string name_stem(const ThreadRecord& thread) {
  if (thread.name == thread.program) return thread.name;
  const std::size_t last = thread.name.find_last_not_of("0123456789 -_:#/.");
  return last == std::string::npos ? thread.name : thread.name.substr(0, last + 1);
}

/// `blind`: no stacks of running threads are known, so nothing speaks for a likeness but the waits.
bool does_the_same(const ThreadHabits& one, const ThreadHabits& other, bool blind) {
  const auto is_leader = [](const ThreadHabits& habits) {
    return habits.record->id == habits.record->process && habits.record->is_new_program;
  };
  if (is_leader(one) && is_leader(other)) return true;
  if (one.telling().empty() || other.telling().empty()) {
    return one.telling().empty() && other.telling().empty() && is_leader(one) == is_leader(other) &&
           (!blind || one.record->name != one.record->program);
  }
  const bool both_run = &one.telling() == &one.running && &other.telling() == &other.running;
  const double waits_alike = both_run ? 0 : overlap_of(one.waiting, other.waiting);
  return std::max(overlap_of(one.running, other.running), waits_alike) >= same_job_overlap;
}

/// Jobs of one name are told apart by the function that they start in, or else that they run most.
void name_apart(const std::vector<std::pair<JobId, const ThreadHabits*>>& namesakes,
                const CallTree& tree, Jobs& jobs) {
  std::map<FunctionId, int> uses;
  for (const auto& [job, habits] : namesakes) ++uses[heaviest_of(habits->entries)];
  for (const auto& [job, habits] : namesakes) {
    FunctionId function = heaviest_of(habits->entries);
    if (function == no_function || uses[function] > 1)
      function = heaviest_of(habits->telling()).first;
    const std::string& name = tree.functions[function].name;
    const bool is_plain = function != no_function && name.find('+') == std::string::npos &&
                          tree.functions[function].author == Author::program;
    if (is_plain) jobs.all[job].name += ": " + name;
  }
}

}  // namespace

Jobs find_jobs(const Recording& recording) {
  const std::map<std::uint64_t, ThreadHabits> habits = habits_in(recording);
  std::map<std::pair<std::string, std::string>, std::vector<std::pair<JobId, const ThreadHabits*>>>
      by_name;
  Jobs jobs;
  for (const auto& [serial, thread] : habits) {
    const std::string stem = name_stem(*thread.record);
    auto& namesakes = by_name[{thread.record->program, stem}];
    const ThreadHabits& mine = thread;
    auto found = std::ranges::find_if(namesakes, [&](const auto& job) {
      return does_the_same(mine, *job.second, recording.sight == Sight::proc);
    });
    if (found == namesakes.end() && namesakes.size() < most_jobs_of_a_name) {
      namesakes.emplace_back(static_cast<JobId>(jobs.all.size()), &thread);
      jobs.all.push_back({thread.record->name});
      found = namesakes.end();
    }
    const JobId job = jobs.of_thread[serial] =
        (found == namesakes.end() ? found - 1 : found)->first;
    if (jobs.all[job].name != thread.record->name) jobs.all[job].name = stem;
    ++jobs.all[job].threads;
    jobs.all[job].processes.insert(thread.record->process);
  }
  for (auto& [name, namesakes] : by_name) {
    std::map<std::string, int> uses;
    for (const auto& [job, first] : namesakes) ++uses[jobs.all[job].name];
    std::erase_if(namesakes, [&](const auto& one) { return uses[jobs.all[one.first].name] == 1; });
    if (namesakes.size() > 1) name_apart(namesakes, recording.tree, jobs);
  }
  std::map<std::string, int> seen;
  for (Job& job : jobs.all) {
    if (const int count = ++seen[job.name]; count > 1) job.name += fmt::format(" #{}", count);
  }
  return jobs;
}

}  // namespace weir::watch
