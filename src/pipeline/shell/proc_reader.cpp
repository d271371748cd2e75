#include "pipeline/shell/proc_reader.hpp"

#include <algorithm>
#include <climits>

namespace weir::pipeline::shell {
namespace {

constexpr std::size_t most_processes_kept = 4096;

bool is_work(const Doing& doing) {
  return doing.activity == StageActivity::running || doing.activity == StageActivity::off_cpu;
}

}  // namespace

ProcReader::ProcReader(int shell, std::vector<StageText> texts)
    : finder_(shell, std::move(texts)),
      pipe_finder_(finder_.stages().size()),
      graph_{finder_.stages(), pipe_finder_.channels()},
      stages_(graph_.stages.size()),
      pipes_(graph_.channels.size()) {}

std::size_t ProcReader::live_stages() const {
  return static_cast<std::size_t>(
      std::ranges::count_if(stages_, [](const Account& stage) { return stage.threads > 0; }));
}

void ProcReader::bill(const StagedProcess& process) {
  const watch::ProcessReading& reading = *process.reading;
  running_threads_ += reading.running;
  // What a step used after its last sample shows in its parent, at once or a reading later.
  const bool is_a_steps = process.last_step && process.sightings <= process.last_step_ended + 1;
  if (const auto heir = is_a_steps ? process.last_step : process.stage) {
    stages_[*heir].sample.cpu += reading.unseen_cpu;
    stages_[*heir].has_had_children |= !is_a_steps && reading.unseen_cpu > Seconds{};
  }
  if (!process.stage) return;

  Account& stage = stages_[*process.stage];
  if (stage.processes.size() < most_processes_kept) stage.processes.insert(reading.id);
  if (const StagedProcess* parent = process.parent; parent != nullptr && parent->stage &&
                                                    parent->stage != process.stage &&
                                                    process.sightings <= 2) {
    stages_[*parent->stage].processes.erase(reading.id);
  }
  stage.has_had_children |= !process.leads || stage.processes.size() > 1;
  stage.sample.cpu += reading.cpu;
  stage.sample.run_queue += reading.run_queue;
  stage.sample.running += reading.running;
  stage.runnable += reading.cpu + reading.run_queue;
  stage.threads += reading.running + reading.sleepers.size();
  stage.has_run |= reading.cpu > Seconds{};
  stage.hides_traffic |= !reading.traffic;
  stage.traffic.read += reading.traffic.value_or(host::Traffic{}).read;
  stage.traffic.written += reading.traffic.value_or(host::Traffic{}).written;
  stage.other_files = {stage.other_files.read || process.other_files.read,
                       stage.other_files.written || process.other_files.written};
  for (const watch::Sleeper& sleeper : reading.sleepers) {
    const bool awaits_a_step =
        process.has_steps && (sleeper.call.awaits_child || process.role != ProgramRole::ordinary);
    if (!awaits_a_step) stage.sample.sleepers.push_back(sleeper);
  }
}

std::vector<Doing> ProcReader::activities(Seconds span) {
  const bool any_runs =
      std::ranges::any_of(stages_, [](const Account& stage) { return stage.sample.running > 0; });
  std::vector<Doing> all;
  for (std::size_t index = 0; index < stages_.size(); ++index) {
    const auto& [inputs, outputs] = pipe_finder_.sides_of(index);
    Doing& doing = all.emplace_back(activity_of(stages_[index].sample, inputs, outputs));
    if (doing == Doing{StageActivity::blocked}) {
      stages_[index].output_wait += span;
      doing = {StageActivity::off_cpu};
    } else if (doing.activity == StageActivity::off_cpu && any_runs &&
               graph_.stages[index].is_step &&
               std::ranges::none_of(inputs, &PipeSide::has_channel) &&
               std::ranges::none_of(outputs, &PipeSide::has_channel)) {
      // Nothing shows that a step which sleeps in the background holds anything up.
      doing = {StageActivity::idle};
    }
  }
  return all;
}

StageReading ProcReader::account(std::size_t index, Seconds span, Doing doing, bool is_alone) {
  Account& stage = stages_[index];
  if (std::exchange(stage.doing, doing) != doing || stage.has_run) stage.doing_since = time_;
  WorkerReading worker{WorkerState::finished};
  if (stage.threads == 0) {
    stage.times.close(stage.sample.cpu);
  } else {
    // Children that live between two readings show only in their parent's totals.
    const bool is_one_thread = stage.threads == 1 && !stage.has_had_children;
    if (std::exchange(stage.was_one_thread, is_one_thread) && is_one_thread) {
      stage.sample.runnable = stage.runnable;
    }
    stage.times.add(span, stage.sample, doing.activity);
    worker = {WorkerState::working, doing.channel, time_ - stage.doing_since};
    if (doing.activity == StageActivity::idle) worker.state = WorkerState::idle;
    if (doing.activity == StageActivity::starved) worker.state = WorkerState::starved;
    if (doing.activity == StageActivity::blocked) worker.state = WorkerState::blocked;
  }
  if (doing.channel) {
    Pipe& pipe = pipes_[*doing.channel];
    (doing.activity == StageActivity::starved ? pipe.starved : pipe.blocked) += span;
  }
  if (is_alone) stage.alone += span;
  StageReading reading = stage.times.reading(worker);
  reading.alone = std::min(stage.alone, reading.working.value_or(Seconds{}));
  return reading;
}

std::optional<ByteCount::Count> ProcReader::count_of(const std::vector<std::size_t>& stages,
                                                     bool writing) const {
  ByteCount::Count count{.is_sole = stages.size() == 1, .has_ended = true};
  for (const std::size_t index : stages) {
    const Account& stage = stages_[index];
    if (stage.processes.empty() || stage.hides_traffic) return std::nullopt;
    count.bytes += writing ? stage.traffic.written : stage.traffic.read;
    count.is_sole &=
        !stage.has_had_children && !(writing ? stage.other_files.written : stage.other_files.read);
    count.has_ended &= stage.threads == 0;
  }
  return count;
}

ChannelReading ProcReader::channel_reading(std::size_t index) {
  Pipe& pipe = pipes_[index];
  const ChannelInfo& info = graph_.channels[index];
  const std::optional<host::PipeLevel> level = pipe_finder_.level_of(index);
  ChannelReading reading{.starved = pipe.starved, .blocked = pipe.blocked};
  if (level) {
    const Doing blocked{StageActivity::blocked, index};
    reading.fill = level->fill;
    reading.full = level->fill > level->capacity - PIPE_BUF ||
                   std::ranges::count(stages_, blocked, &Account::doing) > 0;
  }
  const auto written = count_of(info.from, true);
  const auto read = count_of(info.to, false);
  if (!written || !read) return reading;
  if (index + 1 < typed().texts().size()) {
    const TypedStages::Head* writer = typed().head_of(index);
    const TypedStages::Head* reader = typed().head_of(index + 1);
    if (writer == nullptr || reader == nullptr || !are_joined(writer->child, reader->child)) {
      return reading;
    }
  }
  pipe.count.add(*written, *read, level.value_or(host::PipeLevel{0, info.capacity.value_or(0)}));
  reading.bytes = pipe.count.bytes();
  return reading;
}

Reading ProcReader::read(Seconds time) {
  const Seconds span = time - std::exchange(time_, time);
  const std::vector<StagedProcess*>& processes = finder_.read(span);
  pipe_finder_.read(finder_, processes);
  graph_.stages = finder_.stages();
  graph_.channels = pipe_finder_.channels();
  stages_.resize(graph_.stages.size());
  pipes_.resize(graph_.channels.size());

  running_threads_ = 0;
  for (Account& stage : stages_) {
    stage.sample = {.cpu = stage.sample.cpu, .run_queue = stage.sample.run_queue};
    stage.hides_traffic &= stage.threads == 0;
    stage.threads = 0;
    stage.runnable = {};
    stage.has_run = false;
  }
  for (const StagedProcess* process : processes) bill(*process);

  const std::vector<Doing> doings = activities(span);
  const bool one_works = std::ranges::count_if(doings, is_work) == 1;
  Reading reading{time};
  for (std::size_t at = 0; at < stages_.size(); ++at) {
    reading.stages.push_back(account(at, span, doings[at], one_works && is_work(doings[at])));
  }
  for (std::size_t at = 0; at < pipes_.size(); ++at)
    reading.channels.push_back(channel_reading(at));
  return reading;
}

}  // namespace weir::pipeline::shell
