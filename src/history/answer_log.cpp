#include "history/answer_log.hpp"

#include <fmt/format.h>

#include <weir/environment.hpp>
#include <weir/report.hpp>

#include "core/node.hpp"
#include "host/variable.hpp"

namespace weir::history {
namespace {

constexpr std::string_view question_key = "question";

std::string hash_text(std::string_view text) {
  return fmt::format("{:016x}", std::hash<std::string_view>{}(text));
}

}  // namespace

AnswerLog::AnswerLog(std::string_view search) {
  const std::filesystem::path cache = host::variable("XDG_CACHE_HOME");
  const std::filesystem::path home = host::variable("HOME");
  if (!cache.is_absolute() && !home.is_absolute()) return;
  file_ = (cache.is_absolute() ? cache : home / ".cache") / "weir" /
          fmt::format("bisection-{}.json", hash_text(fmt::format("{} {}", version(), search)));
  try {
    answers_ = load_result(file_);
  } catch (const InputError&) {
    // There is none, or what is there is of no use.
  }
}

std::vector<Run> AnswerLog::answer(const std::string& question,
                                   const std::function<std::vector<Run>()>& measure) {
  const std::string key = fmt::format("{}/{}", hash_text(question), asked_[question]++);
  std::vector<Run> runs;
  for (const Run& run : answers_.runs) {
    if (Node{run.parameters}[question_key].string() != key) continue;
    runs.emplace_back(run).parameters.erase(question_key);
  }
  if (!runs.empty()) return runs;
  runs = measure();
  for (const Run& run : runs) answers_.runs.emplace_back(run).parameters[question_key] = key;
  if (file_.empty()) return runs;
  try {
    std::error_code ignored;
    create_directories(file_.parent_path(), ignored);
    write_file(file_, to_json(answers_));
  } catch (const MeasureError&) {
    // The search does not need the file.
  }
  return runs;
}

bool AnswerLog::is_saved() const {
  std::error_code ignored;
  return exists(file_, ignored);
}

void AnswerLog::remove() const {
  std::error_code ignored;
  std::filesystem::remove(file_, ignored);
  // Only if it is empty.
  std::filesystem::remove(file_.parent_path(), ignored);
}

}  // namespace weir::history
