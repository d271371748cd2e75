#include "pipeline/shell/pipe_finder.hpp"

#include <algorithm>

#include "pipeline/recording.hpp"

namespace weir::pipeline::shell {
namespace {

/// Unlike a file, it makes its reader or writer wait for someone else.
bool is_stream(std::string_view file) {
  return host::is_pipe(file) || file.starts_with("socket:") || file.starts_with("/dev/tty") ||
         file.starts_with("/dev/pts/");
}

ChannelInfo pipe_between(std::size_t from, std::size_t to) {
  return {.from = {from}, .to = {to}, .unit = FillUnit::bytes, .is_fixed = true};
}

}  // namespace

PipeFinder::PipeFinder(std::size_t typed_stages) {
  for (std::size_t to = 1; to < typed_stages; ++to) channels_.push_back(pipe_between(to - 1, to));
}

PipeFinder::Pipes PipeFinder::pipes_of(const TypedStages& typed,
                                       std::span<StagedProcess* const> processes) {
  Pipes pipes;
  const std::size_t count = typed.texts().size();
  for (const StagedProcess* process : processes) {
    if (!process->stage || process->reading->has_ended) continue;
    for (const host::PipeEnd& end : process->ends) {
      Pipe& pipe = pipes[end.file];
      (end.writes ? pipe.writers : pipe.readers).push_back({process, end.descriptor});
    }
    // A stage of the text may hide its files, or send only its errors down the pipe.
    const std::size_t stage = *process->stage;
    if (stage >= count) continue;
    if (stage > 0) pipes[typed.pipe_after(stage - 1)].readers.push_back({process, STDIN_FILENO});
    if (stage + 1 < count)
      pipes[typed.pipe_after(stage)].writers.push_back({process, STDOUT_FILENO});
  }
  for (std::size_t stage = 0; stage + 1 < count; ++stage) {
    pipes[typed.pipe_after(stage)].channel = stage;
  }
  pipes.erase("");
  return pipes;
}

std::optional<std::size_t> PipeFinder::channel_of(const std::string& file, const Pipe& pipe) {
  if (pipe.channel || pipe.writers.empty() || pipe.readers.empty()) return pipe.channel;
  // Children come after their parents, which only pass the pipe on to them.
  const std::size_t from = pipe.writers.back().process->stage.value_or(0);
  const std::size_t to = pipe.readers.back().process->stage.value_or(0);
  if (from == to || channels_.size() == max_channels) return std::nullopt;
  // A pipe keeps its channel when one of its holders becomes a stage of its own.
  if (const auto before = stages_at_.find(file);
      before != stages_at_.end() && !channel_between_.contains({from, to})) {
    if (auto entry = channel_between_.extract(before->second)) {
      entry.key() = {from, to};
      channel_between_.insert(std::move(entry));
    }
  }
  stages_at_[file] = {from, to};
  const auto [found, is_new] = channel_between_.try_emplace({from, to}, channels_.size());
  if (is_new) channels_.push_back(pipe_between(from, to));
  return found->second;
}

std::optional<host::PipeLevel> PipeFinder::look_into(const std::string& file, const Pipe& pipe,
                                                     std::optional<double> capacity) {
  if (pipe.readers.empty()) return std::nullopt;
  const auto waits_on_it = [&](const Holder& reader) {
    return std::ranges::any_of(reader.process->reading->sleepers, [&](const watch::Sleeper& one) {
      return one.call.kind == host::Call::Kind::reading && one.file == file;
    });
  };
  if (capacity && std::ranges::any_of(pipe.readers, waits_on_it)) {
    return host::PipeLevel{0, *capacity};
  }
  // The reader is another user's, as under sudo. Otherwise a look through the writer would be a
  // reader where there may be none left.
  const Holder& reader = pipe.readers.front();
  const bool is_hidden = !reader.process->reading->traffic && !pipe.writers.empty();
  const Holder& holder = is_hidden ? pipe.writers.front() : reader;
  return host::level_of(holder.process->reading->id, holder.descriptor, file);
}

void PipeFinder::add_sides(const PipeSide& side, const std::vector<Holder>& holders, bool writing) {
  for (const Holder& holder : holders) {
    const std::size_t stage = holder.process->stage.value_or(0);
    std::vector<PipeSide>& sides = writing ? sides_[stage].outputs : sides_[stage].inputs;
    if (std::ranges::count(sides, side.file, &PipeSide::file) == 0) sides.push_back(side);
    if (!side.channel) continue;
    ChannelInfo& info = channels_[*side.channel];
    std::vector<std::size_t>& end = writing ? info.from : info.to;
    if (std::ranges::count(end, stage) == 0) end.push_back(stage);
  }
}

void PipeFinder::add_outside(const TypedStages& typed) {
  const std::size_t count = typed.texts().size();
  const TypedStages::Head* first = typed.head_of(0);
  const TypedStages::Head* last = typed.head_of(count - 1);
  for (std::size_t stage = 0; stage < sides_.size(); ++stage) {
    auto& [inputs, outputs] = sides_[stage];
    const bool is_step = stage >= count;
    if (first != nullptr && is_stream(first->child.input.file) &&
        (stage == 0 || (is_step && inputs.empty()))) {
      inputs.push_back({first->child.input.file});
    }
    if (last != nullptr && is_stream(last->child.output.file) &&
        (stage == count - 1 || (is_step && outputs.empty()))) {
      outputs.push_back({last->child.output.file});
    }
  }
}

void PipeFinder::read(const StageFinder& finder, std::span<StagedProcess* const> processes) {
  sides_.assign(finder.stages().size(), {});
  levels_.assign(channels_.size(), std::nullopt);
  const Pipes pipes = pipes_of(finder.typed(), processes);
  std::erase_if(stages_at_, [&](const auto& entry) { return !pipes.contains(entry.first); });
  for (const auto& [file, pipe] : pipes) {
    PipeSide side{.file = file, .channel = channel_of(file, pipe)};
    if (side.channel) {
      std::optional<double>& capacity = channels_[*side.channel].capacity;
      levels_.resize(channels_.size());
      levels_[*side.channel] = side.level = look_into(file, pipe, capacity);
      if (side.level) capacity = side.level->capacity;
    }
    // Only a pipe with a name can lead outside, other than on the pipeline's own streams.
    const bool leads_outside =
        !host::is_pipe(file) && (pipe.writers.empty() || pipe.readers.empty());
    if (!side.channel && !leads_outside) continue;
    add_sides(side, pipe.writers, true);
    add_sides(side, pipe.readers, false);
  }
  add_outside(finder.typed());
}

}  // namespace weir::pipeline::shell
