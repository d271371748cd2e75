#include "pipeline/shell/typed_stages.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace weir::pipeline::shell {
namespace {

/// A child that has used this much CPU has long since moved its pipes.
constexpr Seconds settling_cpu{0.005};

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

void read_ends(ShellChild& child, const watch::ProcessReading& process,
               const std::vector<std::string>& shell_files) {
  if (!process.status.only_forked) child.program = process.status.program;
  StreamEnd output = end_of(process.id, STDOUT_FILENO, shell_files);
  if (output.kind == StreamEnd::Kind::other) {
    StreamEnd errors = end_of(process.id, STDERR_FILENO, shell_files);
    if (errors.kind == StreamEnd::Kind::pipe) output = std::move(errors);
  }
  // A loop redirects its streams for a moment, and a program may close them.
  const auto update = [](StreamEnd& end, StreamEnd now) {
    if (end.kind == StreamEnd::Kind::unknown ? !now.file.empty()
                                             : now.kind == StreamEnd::Kind::pipe) {
      end = std::move(now);
    }
  };
  update(child.input, end_of(process.id, STDIN_FILENO, shell_files));
  update(child.output, std::move(output));
}

}  // namespace

bool has_settled(const host::ProcessStatus& status, Seconds cpu) {
  return !status.only_forked || status.state == 'S' || cpu > settling_cpu;
}

TypedStages::TypedStages(int shell, std::vector<StageText> texts)
    : shell_(shell), texts_(std::move(texts)), stages_(texts_.size()) {
  if (texts_.size() > 1) return;
  const auto stream = [&](int descriptor) {
    return StreamEnd{StreamEnd::Kind::other, host::file_of(shell, descriptor)};
  };
  stages_.front() = &heads_.emplace_back(
      Head{shell, {.input = stream(STDIN_FILENO), .output = stream(STDOUT_FILENO), .stage = 0}});
}

std::string TypedStages::pipe_after(std::size_t stage) const {
  const Head* writer = stages_[stage];
  const Head* reader = stages_[stage + 1];
  if (writer != nullptr && host::is_pipe(writer->child.output.file))
    return writer->child.output.file;
  return reader != nullptr && host::is_pipe(reader->child.input.file) ? reader->child.input.file
                                                                      : "";
}

bool TypedStages::is_whole(const Head& head) const {
  if (!head.child.stage) return false;
  const std::size_t at = *head.child.stage;
  return head.has_ended || (head.child.input.kind != StreamEnd::Kind::unknown &&
                            head.child.output.kind != StreamEnd::Kind::unknown &&
                            (at == 0 || stages_[at - 1] == nullptr ||
                             are_joined(stages_[at - 1]->child, head.child)));
}

void TypedStages::find(std::span<const watch::ProcessReading* const> processes, Seconds span) {
  if (texts_.size() == 1) return;
  std::vector<std::pair<Head*, const watch::ProcessReading*>> settled;
  for (const watch::ProcessReading* process : processes) {
    if (process->found_under != shell_) continue;
    const auto known = std::ranges::find(heads_, process->id, &Head::process);
    Head& head = known != heads_.end() ? *known : heads_.emplace_back(Head{process->id});
    head.cpu += process->cpu;
    head.has_ended |= process->has_ended;
    if (!head.has_ended && has_settled(process->status, head.cpu))
      settled.emplace_back(&head, process);
  }
  heads_.remove_if([](const Head& head) { return !head.child.stage && head.has_ended; });
  if (std::ranges::all_of(heads_, [&](const Head& head) { return is_whole(head); })) return;

  const std::vector<std::string> shell_files = files_of(shell_);
  std::vector<ShellChild*> children;
  for (Head& head : heads_) {
    const auto seen = std::ranges::find(settled, &head, [](auto one) { return one.first; });
    if (seen != settled.end()) read_ends(head.child, *seen->second, shell_files);
    if (head.child.stage || seen != settled.end()) children.push_back(&head.child);
  }
  place(children, texts_);
  bool is_lost = false;
  for (const Head& head : heads_) {
    const ShellChild& child = head.child;
    if (child.stage) stages_[*child.stage] = &head;
    const bool feeds_the_shell =
        host::is_pipe(child.output.file) && child.output.file == shell_files[0];
    const bool is_piped =
        child.input.kind == StreamEnd::Kind::pipe || child.output.kind == StreamEnd::Kind::pipe;
    is_lost |= child.stage ? feeds_the_shell : is_piped;
  }
  if (is_lost && std::ranges::count(stages_, nullptr) > 0) unplaced_time_ += span;
}

}  // namespace weir::pipeline::shell
