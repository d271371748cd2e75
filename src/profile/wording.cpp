#include "profile/wording.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "profile/kind/keys.hpp"
#include "report/model/quantity.hpp"

namespace weir::profile {
namespace {

using namespace watch;

/// A function is busy with this share of a core, and does not matter if even twice as fast
/// it gains less than the second.
constexpr double busy_share = 0.1;
constexpr double no_gain = 0.02;
constexpr std::size_t most_waiters_named = 3;

std::string whole_percent(double share) { return report::format_whole_percent(100 * share); }

}  // namespace

std::string Wording::phrase_for(const Target& target) const {
  std::string place = name_of(target.function);
  if (target.caller != no_function) place += " under " + name_of(target.caller);
  if (target.activity != Activity::cpu) {
    return fmt::format("a wait for {}{}{}", awaited_in(target.activity),
                       place.empty() ? "" : " in ", place);
  }
  if (!place.empty()) return target.is_inclusive ? place + " and all that it calls" : place;
  return target.job ? "the work of " + findings_.jobs.all[*target.job].name : "unknown code";
}

std::string Wording::label_of(const Target& target) const {
  Target place = target;
  place.activity = Activity::cpu;
  if (target.activity == Activity::cpu) return phrase_for(place);
  return fmt::format("{} ({})", target.function != no_function ? phrase_for(place) : "a wait",
                     profile_kind().place.activity.word(target.activity));
}

std::vector<std::string> Wording::lock_waiters() const {
  std::vector<std::string> waiters;
  // That job may work for the one that has taken the lock.
  std::optional<JobId> holder;
  for (const Waiting& wait : findings_.waits) {
    const bool is_its_own = wait.on == findings_.prospects.front().job;
    if (wait.activity == Activity::lock && (!holder || is_its_own)) holder = wait.on;
  }
  for (const Waiting& wait : findings_.waits) {
    if (wait.activity != Activity::lock || wait.on != holder) continue;
    if (waiters.size() == most_waiters_named) break;
    waiters.push_back(
        join_known({findings_.jobs.all[wait.waiter].name, name_of(wait.function)}, " in "));
  }
  return waiters;
}

std::string Wording::limit() const {
  const Prospect& best = findings_.prospects.front();
  const std::string phrase = phrase_for(best.target);
  const std::string& thread = findings_.jobs.all[best.job].name;
  const bool names_thread =
      best.target.activity == Activity::cpu && best.target.function == no_function;
  const std::string in_thread = names_thread ? "" : " in thread " + thread;
  const std::string share = whole_percent(best.path_share) + " of the critical path";
  switch (findings_.limit) {
    case ProgramLimit::cpu:
      return fmt::format("The limit is {}, on a CPU{}: {}.", phrase, in_thread, share);
    case ProgramLimit::waiting:
      return fmt::format("The limit is {}, in thread {}: {}.", phrase, thread, share);
    case ProgramLimit::input:
      return fmt::format("The limit is the input. Thread {} has {}: {}.", thread, phrase, share);
    case ProgramLimit::lock:
      return fmt::format(
          "The limit is a lock, which thread {} holds during {}: {}. Its waiters: {}.", thread,
          phrase, share, join_known(lock_waiters(), "; "));
    case ProgramLimit::cores:
      break;
  }
  const std::string cores = report::counted(static_cast<std::size_t>(findings_.cores), "core");
  return fmt::format("The limit is the cores: {}.{} What matters most on them is {}{}.",
                     findings_.crowded_share >= findings_.neighbour_share
                         ? "its threads want more than the " + cores + " that it may use"
                         : "other programs, or a CPU quota, keep it from its " + cores,
                     findings_.gain_from_cores ? " With enough cores it would gain " +
                                                     whole_percent(*findings_.gain_from_cores) + '.'
                                               : "",
                     phrase, in_thread);
}

std::string Wording::gains() const {
  const Prospect& best = findings_.prospects.front();
  if (!best.gain_from_a_fifth || !best.gain_from_twice) return "";
  const bool moves = best.next && best.next != best.target;
  return fmt::format("20% faster there gives {}, and twice as fast {}{}.",
                     whole_percent(*best.gain_from_a_fifth), whole_percent(*best.gain_from_twice),
                     moves ? "; then comes " + phrase_for(*best.next) : "");
}

std::string Wording::decoys() const {
  std::vector<std::string> decoys;
  for (const Prospect& one : std::span{findings_.prospects}.subspan(1)) {
    const double cores =
        one.cpu_share * static_cast<double>(recording_.cpu) * 1e-9 / findings_.seconds;
    if (cores < busy_share || one.gain_from_twice.value_or(1) >= no_gain) continue;
    const std::optional<Target>& next = findings_.prospects.front().next;
    if (next && phrase_for(*next) == phrase_for(one.target)) continue;
    decoys.push_back(fmt::format("{} ({} of the CPU time)", phrase_for(one.target),
                                 whole_percent(one.cpu_share)));
  }
  return decoys.empty() ? "" : "Busy, but does not matter: " + join_known(decoys) + '.';
}

std::string Wording::verdict() const {
  const std::string doubt = join_known(doubts(), "; ");
  return join_known(
      {limit(), gains(), decoys(), doubt.empty() ? "" : "This is not sure: " + doubt + '.'}, " ");
}

std::string Wording::describe(Doubt doubt) const {
  switch (doubt) {
    case Doubt::lost_events:
      return fmt::format("the kernel dropped {}", report::counted(recording_.lost_events, "event"));
    case Doubt::too_short:
      return "the run was too short for enough samples";
    case Doubt::close_rival:
      return "something else gains about as much";
    case Doubt::spread:
      return "no one thing gains much";
    case Doubt::unsure_wakers:
      return "who ends the waits had to be guessed";
    case Doubt::unexplained:
      return "what ends that wait was not seen";
    case Doubt::bad_replay:
      return "the run could not be replayed, so no gain is predicted";
    case Doubt::other_work:
      return fmt::format("{} is busy with separate work, which may be what matters to you",
                         findings_.jobs.all[*findings_.rival].name);
    case Doubt::stopped_together:
      return fmt::format(
          "{} and {} stopped together, so they may share one pile of work, or one may have run "
          "only "
          "until the other was done; either would change the gains",
          findings_.jobs.all[findings_.stopped_together->first].name,
          findings_.jobs.all[findings_.stopped_together->second].name);
    case Doubt::unpaced_input:
      return "it waits for requests for part of the time, so its clients may be the limit";
    case Doubt::no_stacks:
      break;
  }
  return "/proc shows neither the code that runs nor who wakes whom";
}

std::vector<std::string> Wording::doubts() const {
  std::vector<std::string> all;
  for (const Doubt doubt : findings_.doubts) all.push_back(describe(doubt));
  return all;
}

std::vector<std::string> Wording::notes() const {
  std::vector<std::string> notes;
  if (recording_.sight == Sight::wakeups) {
    notes.emplace_back("Evidence: the kernel's wake-ups, context switches and samples.");
  } else if (recording_.sight == Sight::switches) {
    notes.emplace_back(
        "Evidence: context switches and samples, from which the wake-ups are inferred. As root, or "
        "with CAP_PERFMON and tracefs, the kernel would tell who ends each wait.");
  } else {
    notes.push_back(fmt::format(
        "Evidence: /proc alone, since {}. With perf, as root or with CAP_PERFMON, running "
        "functions would be named and the kernel would tell who ends each wait.",
        recording_.hindrance));
  }
  for (const JobId job : findings_.followers) {
    notes.push_back(fmt::format(
        "Thread {} stopped just as another was done, and is taken to have run only until then.",
        findings_.jobs.all[job].name));
  }
  if (!recording_.has_libdw) {
    notes.emplace_back("Install libdw (Debian's libdw1) for stacks and the names of functions.");
  }
  return notes;
}

}  // namespace weir::profile
