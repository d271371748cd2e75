#include "pipeline/shell/proc_reader.hpp"

#include <algorithm>
#include <climits>

#include <fmt/core.h>

namespace weir::pipeline::shell {
namespace {

/// A look at a stage's open files costs as much as all the rest.
constexpr std::uint64_t readings_for_each_look = 8;

/// A child that has used this much CPU has long since moved its pipes.
constexpr Seconds settling_cpu{0.005};

/// Unlike a file, it makes its reader or writer wait for someone else.
bool is_stream(std::string_view file) {
  return host::is_pipe(file) || file.starts_with("socket:") || file.starts_with("/dev/tty") ||
         file.starts_with("/dev/pts/");
}

/// A child moves its pipes into place just after its birth, and before it does anything else.
bool has_settled(const ProcessTree& tree) {
  return !tree.head_status().only_forked || tree.head_status().state == 'S' ||
         tree.last().cpu > settling_cpu;
}

/// What the shell has open: its standard streams first.
std::vector<std::string> files_of(int shell) {
  std::vector<std::string> files{host::file_of(shell, 0), host::file_of(shell, 1),
                                 host::file_of(shell, 2)};
  for (const int descriptor : host::numbers_in(fmt::format("/proc/{}/fd", shell))) {
    if (descriptor > STDERR_FILENO) files.push_back(host::file_of(shell, descriptor));
  }
  return files;
}

StreamEnd end_of(int process, int descriptor, const std::vector<std::string>& shell_files) {
  std::string file = host::file_of(process, descriptor);
  const auto held = std::ranges::find(shell_files, file) - shell_files.begin();
  const bool is_inherited = descriptor == STDIN_FILENO ? held == 0 : held == 1 || held == 2;
  const StreamEnd::Kind kind = file.empty()                           ? StreamEnd::Kind::unknown
                               : !host::is_pipe(file) || is_inherited ? StreamEnd::Kind::other
                               : held < std::ssize(shell_files)       ? StreamEnd::Kind::unknown
                                                                      : StreamEnd::Kind::pipe;
  return {kind, std::move(file)};
}

}  // namespace

ProcReader::ProcReader(int shell, std::vector<StageText> texts)
    : shell_(shell),
      texts_(std::move(texts)),
      children_(fmt::format("/proc/{0}/task/{0}/children", shell)),
      stages_(texts_.size()),
      pipes_(texts_.size() - 1) {
  for (std::size_t index = 0; index < texts_.size(); ++index) {
    graph_.stages.push_back({texts_[index].name});
    if (index == 0) continue;
    graph_.channels.push_back(
        {.from = {index - 1}, .to = {index}, .unit = FillUnit::bytes, .is_fixed = true});
  }
  if (texts_.size() > 1) return;
  Branch& whole = branches_.emplace_back(shell);
  whole.child = {.input = {StreamEnd::Kind::other, host::file_of(shell, 0)},
                 .output = {StreamEnd::Kind::other, host::file_of(shell, 1)},
                 .stage = 0};
  stages_.front() = &whole;
}

std::size_t ProcReader::live_stages() const {
  return static_cast<std::size_t>(std::ranges::count_if(
      stages_, [](const Branch* stage) { return stage != nullptr && !stage->tree.has_ended(); }));
}

std::size_t ProcReader::running_threads() const {
  std::size_t count = 0;
  for (const Branch& branch : branches_) count += branch.tree.last().running;
  return count;
}

std::uint64_t ProcReader::traffic(std::size_t stage) const {
  if (!has_seen(stage)) return 0;
  const host::Traffic traffic = stages_[stage]->tree.last().traffic.value_or(host::Traffic{});
  return traffic.read + traffic.written;
}

void ProcReader::read_ends(Branch& branch, const std::vector<std::string>& shell_files) {
  const int head = branch.tree.head();
  const host::ProcessStatus& status = branch.tree.head_status();
  if (!status.only_forked) branch.child.program = status.program;
  StreamEnd output = end_of(head, STDOUT_FILENO, shell_files);
  if (output.kind == StreamEnd::Kind::other) {
    StreamEnd errors = end_of(head, STDERR_FILENO, shell_files);
    if (errors.kind == StreamEnd::Kind::pipe) output = std::move(errors);
  }
  // A loop redirects its streams for a moment, and a program may close them.
  const auto update = [](StreamEnd& end, StreamEnd now) {
    if (end.kind == StreamEnd::Kind::unknown ? !now.file.empty()
                                             : now.kind == StreamEnd::Kind::pipe) {
      end = std::move(now);
    }
  };
  update(branch.child.input, end_of(head, STDIN_FILENO, shell_files));
  update(branch.child.output, std::move(output));
}

void ProcReader::find_stages(Seconds span) {
  for (const int child : host::parse_children(children_.read().value_or(""))) {
    const auto head = [](const Branch& branch) { return branch.tree.head(); };
    if (std::ranges::count(branches_, child, head) == 0) branches_.emplace_back(child).tree.read();
  }
  branches_.remove_if([](const Branch& one) { return !one.child.stage && one.tree.has_ended(); });
  const auto is_whole = [&](const Branch& branch) {
    if (!branch.child.stage) return false;
    const std::size_t at = *branch.child.stage;
    return branch.tree.has_ended() || (branch.child.input.kind != StreamEnd::Kind::unknown &&
                                       branch.child.output.kind != StreamEnd::Kind::unknown &&
                                       (at == 0 || stages_[at - 1] == nullptr ||
                                        are_joined(stages_[at - 1]->child, branch.child)));
  };
  if (std::ranges::all_of(branches_, is_whole)) return;

  const std::vector<std::string> shell_files = files_of(shell_);
  std::vector<ShellChild*> children;
  for (Branch& branch : branches_) {
    if (!branch.tree.has_ended() && has_settled(branch.tree)) read_ends(branch, shell_files);
    if (branch.child.stage || has_settled(branch.tree)) children.push_back(&branch.child);
  }
  place(children, texts_);
  bool is_lost = false;
  for (Branch& branch : branches_) {
    const ShellChild& child = branch.child;
    if (child.stage) stages_[*child.stage] = &branch;
    const bool feeds_the_shell =
        host::is_pipe(child.output.file) && child.output.file == shell_files[0];
    const bool is_piped =
        child.input.kind == StreamEnd::Kind::pipe || child.output.kind == StreamEnd::Kind::pipe;
    is_lost |= child.stage ? feeds_the_shell : is_piped;
  }
  if (is_lost && std::ranges::count(stages_, nullptr) > 0) unplaced_time_ += span;
}

void ProcReader::read_pipe(std::size_t index) {
  PipeSide& side = pipes_[index].side;
  const Branch* writer = stages_[index];
  const Branch* reader = stages_[index + 1];
  const bool by_writer = writer != nullptr && host::is_pipe(writer->child.output.file);
  if (by_writer || (reader != nullptr && host::is_pipe(reader->child.input.file))) {
    side.file = by_writer ? writer->child.output.file : reader->child.input.file;
  }
  side.level.reset();
  if (side.file.empty() || reader == nullptr || reader->tree.has_ended()) return;
  const std::optional<double> capacity = graph_.channels[index].capacity;
  const auto waits_on_it = [&](const Sleeper& sleeper) {
    return sleeper.kind == host::Call::Kind::reading && sleeper.file == side.file;
  };
  if (capacity && std::ranges::any_of(reader->tree.last().sleepers, waits_on_it)) {
    side.level = host::PipeLevel{0, *capacity};
    return;
  }
  side.level = host::level_of(reader->tree.head(), STDIN_FILENO, side.file);
  // The reader is another user's, as under sudo.
  if (!side.level && by_writer && !reader->tree.last().traffic) {
    side.level = host::level_of(writer->tree.head(), STDOUT_FILENO, side.file);
  }
  if (side.level) graph_.channels[index].capacity = side.level->capacity;
}

StageReading ProcReader::account(std::size_t index, Seconds span) {
  if (stages_[index] == nullptr) return StageTimes{}.reading();
  Branch& stage = *stages_[index];
  const TreeReading& tree = stage.tree.last();
  WorkerReading worker{WorkerState::finished};
  if (stage.tree.has_ended()) {
    stage.times.close(tree.cpu);
  } else {
    const auto outside = [](const StreamEnd& end) {
      return PipeSide{is_stream(end.file) ? end.file : ""};
    };
    const bool is_last = index == pipes_.size();
    StageActivity activity =
        activity_of(tree, index > 0 ? pipes_[index - 1].side : outside(stage.child.input),
                    is_last ? outside(stage.child.output) : pipes_[index].side);
    if (is_last && activity == StageActivity::blocked) {
      output_wait_ += span;
      activity = StageActivity::off_cpu;
    }
    const bool has_run = tree.cpu != std::exchange(stage.cpu, tree.cpu);
    if (std::exchange(stage.activity, activity) != activity || has_run)
      stage.activity_began = time_;
    stage.times.add(span, tree, activity);
    worker = {WorkerState::working, {}, time_ - stage.activity_began};
    if (activity == StageActivity::blocked) worker = {WorkerState::blocked, index, worker.duration};
    if (activity == StageActivity::starved) worker.state = WorkerState::starved;
    if (activity == StageActivity::starved && index > 0) worker.channel = index - 1;

    if (readings_ % readings_for_each_look == 0 && has_run && !stage.tree.has_had_children()) {
      const host::OtherFiles files = host::other_files(stage.tree.head());
      stage.other_files = {stage.other_files.read || files.read,
                           stage.other_files.written || files.written};
    }
  }
  return stage.times.reading(worker);
}

ChannelReading ProcReader::channel_reading(std::size_t index) {
  auto& [side, count] = pipes_[index];
  const Branch* writer = stages_[index];
  const Branch* reader = stages_[index + 1];
  ChannelReading reading;
  if (side.level) {
    reading.fill = side.level->fill;
    reading.full = side.level->fill > side.level->capacity - PIPE_BUF ||
                   (writer != nullptr && !writer->tree.has_ended() &&
                    writer->activity == StageActivity::blocked);
  }
  if (writer == nullptr || reader == nullptr || !are_joined(writer->child, reader->child)) {
    return reading;
  }
  const auto& written = writer->tree.last().traffic;
  const auto& read = reader->tree.last().traffic;
  if (!written || !read) return reading;
  const auto count_of = [](const ProcessTree& tree, std::uint64_t bytes, bool has_others) {
    return ByteCount::Count{bytes, !has_others && !tree.has_had_children(), tree.has_ended()};
  };
  count.add(count_of(writer->tree, written->written, writer->other_files.written),
            count_of(reader->tree, read->read, reader->other_files.read),
            side.level.value_or(host::PipeLevel{0, graph_.channels[index].capacity.value_or(0)}));
  reading.bytes = count.bytes();
  return reading;
}

Reading ProcReader::read(Seconds time) {
  const Seconds span = time - std::exchange(time_, time);
  ++readings_;
  for (Branch& branch : branches_) branch.tree.read();
  if (texts_.size() > 1) find_stages(span);
  Reading reading{time};
  for (std::size_t index = 0; index < pipes_.size(); ++index) read_pipe(index);
  for (std::size_t index = 0; index < stages_.size(); ++index) {
    reading.stages.push_back(account(index, span));
  }
  for (std::size_t index = 0; index < pipes_.size(); ++index) {
    reading.channels.push_back(channel_reading(index));
  }
  return reading;
}

}  // namespace weir::pipeline::shell
