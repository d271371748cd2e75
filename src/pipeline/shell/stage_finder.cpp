#include "pipeline/shell/stage_finder.hpp"

#include <algorithm>
#include <bit>
#include <ranges>

namespace weir::pipeline::shell {
namespace {

/// A look at a process's open files costs as much as all the rest, and they seldom change.
constexpr std::uint64_t readings_for_each_look = 16;
/// Shells leave their own plumbing on higher ones, in processes that never use it. An end there is
/// found when its process sleeps on it.
constexpr int low_descriptors = 10;
constexpr std::size_t most_pipe_ends = 64;
/// Past these, further steps stay with their parents.
constexpr std::size_t most_steps = 256;

void read_pipe_ends(StagedProcess& process) {
  const bool is_shell = process.role == ProgramRole::shell;
  process.ends = host::pipe_ends(process.reading->id, is_shell ? STDERR_FILENO : low_descriptors);
  process.may_have_other_ends = false;
}

}  // namespace

bool StagedProcess::holds(const std::string& pipe, bool writes) const {
  return !reading->has_ended && std::ranges::any_of(ends, [&](const host::PipeEnd& end) {
    return end.writes == writes && end.file == pipe;
  });
}

StageFinder::StageFinder(int shell, std::vector<StageText> texts)
    : tree_(shell), typed_(shell, std::move(texts)) {
  for (const StageText& text : typed_.texts()) stages_.push_back({text.name});
}

void StageFinder::follow(const std::vector<const watch::ProcessReading*>& readings) {
  for (auto& [id, process] : by_id_) process.reading = nullptr;
  processes_.clear();
  for (const watch::ProcessReading* reading : readings) {
    StagedProcess& process = by_id_[reading->id];
    const auto parent = by_id_.find(reading->found_under);
    const bool has_parent = parent != by_id_.end() && parent->second.reading != nullptr;
    process.parent = has_parent ? &parent->second : nullptr;
    process.reading = reading;
    process.has_steps = false;
    ++process.sightings;
    process.cpu += reading->cpu;
    process.may_have_other_ends |= reading->has_run;
    processes_.push_back(&process);
  }
  std::erase_if(by_id_, [](const auto& entry) { return entry.second.reading == nullptr; });
}

void StageFinder::look_at(StagedProcess& process) {
  const watch::ProcessReading& reading = *process.reading;
  const bool may_be_a_step = process.parent != nullptr && process.parent->runs_steps;
  if (reading.has_ended || (process.sightings == 1 && !process.leads && !may_be_a_step)) return;
  const bool is_new = process.words.empty() || process.program != reading.status.program;
  // On a busy machine a shell can be seen many times before it becomes its program.
  if (process.is_subshell && process.program != reading.status.program) {
    process.is_subshell = process.leads = false;
  }
  if (is_new) {
    process.program = reading.status.program;
    process.words = host::command_words(reading.id);
    process.role = role_of(process.words);
  }
  if (process.role == ProgramRole::builder) return process.ends.clear();
  const bool is_shell = process.role == ProgramRole::shell;
  const bool is_due =
      process.sightings % readings_for_each_look == 0 || std::has_single_bit(process.sightings);
  // Its parent's tell which of its pipes it has only inherited.
  if (StagedProcess* parent = process.parent; is_new && parent != nullptr &&
                                              parent->role == ProgramRole::shell &&
                                              parent->may_have_other_ends) {
    read_pipe_ends(*parent);
  }
  if (is_new || (is_due && process.may_have_other_ends)) {
    read_pipe_ends(process);
    // A program that is still loading has its libraries open.
    const bool has_started = !is_new && process.sightings >= readings_for_each_look / 2;
    const host::OtherFiles files = has_started ? host::other_files(reading.id) : host::OtherFiles{};
    process.other_files = {process.other_files.read || files.read,
                           process.other_files.written || files.written};
  }
  for (const auto& [call, file] : reading.sleepers) {
    const bool writes = call.kind == host::Call::Kind::writing;
    if (call.descriptor && !is_shell && process.ends.size() < most_pipe_ends &&
        !process.holds(file, writes) && host::is_any_pipe(reading.id, *call.descriptor, file)) {
      process.ends.push_back({file, *call.descriptor, writes});
    }
  }
}

bool StageFinder::has_a_pipe_of_its_own(const StagedProcess& process) const {
  return std::ranges::any_of(process.ends, [&](const host::PipeEnd& end) {
    // A program's forked workers are a part of it, whatever pipes it gives them.
    if ((process.reading->status.only_forked && end.descriptor > STDOUT_FILENO) ||
        (process.parent != nullptr && process.parent->holds(end.file, end.writes))) {
      return false;
    }
    return std::ranges::any_of(processes_, [&](const StagedProcess* other) {
      return other != &process && other->stage && other->holds(end.file, !end.writes);
    });
  });
}

/// A child of the shell, at the empty end of a pipe of the text. It gets that stage once the shell
/// has let go of its other pipe.
bool StageFinder::awaits_a_typed_stage(const StagedProcess& process) const {
  if (process.parent == nullptr || process.parent->parent != nullptr) return false;
  for (std::size_t stage = 0; stage + 1 < typed_.texts().size(); ++stage) {
    const std::string pipe = typed_.pipe_after(stage);
    if ((typed_.head_of(stage) == nullptr && process.holds(pipe, true)) ||
        (typed_.head_of(stage + 1) == nullptr && process.holds(pipe, false))) {
      return true;
    }
  }
  return false;
}

void StageFinder::place_step(StagedProcess& process) {
  const StagedProcess* parent = process.parent;
  if (process.leads || process.words.empty() || process.reading->has_ended) return;
  // The top shell lays the pipes, and does it through its standard streams if those are closed.
  if (parent == nullptr && process.role == ProgramRole::shell) return;
  const bool only_forked = process.reading->status.only_forked;
  const bool is_piped = has_a_pipe_of_its_own(process);
  const bool is_run = parent != nullptr && parent->runs_steps && !only_forked &&
                      process.role == ProgramRole::ordinary;
  // A shell that is about to become a program is not yet what it will be.
  const bool is_becoming =
      (only_forked && process.sightings == 1) || !has_settled(process.reading->status, process.cpu);
  if ((!is_piped && !is_run) || is_becoming || awaits_a_typed_stage(process)) return;

  const CommandWords words =
      only_forked ? CommandWords{process.reading->status.program, "(subshell)"} : process.words;
  const std::string key = job_of(words) + (only_forked ? "()" : "");
  if (process.sightings == 1 && !jobs_.contains(key)) return;
  const auto is_free = [&](const Job& job) {
    return !is_piped || std::ranges::none_of(processes_, [&](const StagedProcess* other) {
      return other->stage == job.stage && other->parent == parent && !other->reading->has_ended;
    });
  };
  const bool has_room = stages_.size() < typed_.texts().size() + most_steps;
  if (!has_room && !jobs_.contains(key)) return;
  std::vector<Job>& jobs = jobs_[key];
  auto job = std::ranges::find_if(jobs, is_free);
  if (job == jobs.end() && !has_room) return;
  if (job == jobs.end()) {
    job = jobs.insert(job, {stages_.size(), words});
    stages_.push_back({.is_step = true});
  }
  job->words = shared_words(job->words, words);
  stages_[job->stage].name = line_of(job->words);
  if (process.stage) stages_[*process.stage].is_step = true;
  process.stage = job->stage;
  process.leads = true;
  process.is_subshell = only_forked;
}

const std::vector<StagedProcess*>& StageFinder::read(Seconds span) {
  const std::vector<const watch::ProcessReading*> readings = tree_.read();
  typed_.find(readings, span);
  follow(readings);
  for (std::size_t stage = 0; stage < typed_.texts().size(); ++stage) {
    const TypedStages::Head* head = typed_.head_of(stage);
    const auto found =
        head != nullptr && !head->has_ended ? by_id_.find(head->process) : by_id_.end();
    if (found == by_id_.end()) continue;
    found->second.stage = stage;
    found->second.leads = true;
  }
  for (StagedProcess* process : processes_) {
    const StagedProcess* parent = process->parent;
    if (!process->leads && parent != nullptr) process->stage = parent->stage;
    look_at(*process);
    // A subshell that is a stage, as a loop is, keeps the programs that it runs.
    process->runs_steps =
        process->stage && process->role != ProgramRole::ordinary &&
        (parent == nullptr || !process->reading->status.only_forked ||
         (parent->runs_steps && !process->leads && !has_a_pipe_of_its_own(*process)));
  }
  for (StagedProcess* process : processes_) {
    if (!process->leads && process->parent != nullptr) process->stage = process->parent->stage;
    place_step(*process);
  }
  for (const StagedProcess* child : std::views::reverse(processes_)) {
    StagedProcess* parent = child->parent;
    if (parent == nullptr) continue;
    if (child->reading->has_ended) {
      parent->last_step = child->stage;
      parent->last_step_ended = parent->sightings;
    } else {
      parent->has_steps |= child->has_steps || child->stage != parent->stage;
    }
  }
  return processes_;
}

}  // namespace weir::pipeline::shell
