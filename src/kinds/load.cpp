// Results from files and folders.

#include <weir/report.hpp>

#include <algorithm>
#include <deque>
#include <future>
#include <iterator>
#include <map>
#include <set>

#include <fmt/format.h>

#include <weir/environment.hpp>

#include "core/require.hpp"
#include "fleet/kind/pairs.hpp"
#include "kinds/result_file.hpp"
#include "micro/kind/command.hpp"
#include "report/environment/rows.hpp"
#include "report/json.hpp"
#include "report/kinds.hpp"
#include "sweep/folder.hpp"
#include "sweep/kind/keys.hpp"

namespace weir {
namespace {

namespace fs = std::filesystem;
using kinds::load_file;

constexpr std::size_t max_inputs_of_folder = 64;

bool is_json(const fs::path& path) { return strcasecmp(path.extension().c_str(), ".json") == 0; }

/// In order of name. Hidden ones are drafts, or an editor's.
std::vector<fs::path> json_files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); entry != end(entry); entry.increment(error)) {
    const fs::path& path = entry->path();
    if (is_json(path) && !path.filename().native().starts_with('.')) {
      files.push_back(path);
    }
  }
  if (error) {
    throw InputError(fmt::format("cannot read \"{}\": {}", folder.string(), error.message()));
  }
  std::ranges::sort(files, {}, &fs::path::native);
  return files;
}

/// Hands over each .json file's result, in order of name. Threads read ahead, since a file's
/// environment takes several times as long to read as its run.
void load_each(const fs::path& folder, Keep keep,
               const std::function<void(const fs::path&, Result)>& take) {
  constexpr std::size_t batch_size = 32;
  constexpr std::size_t batches_ahead = 4;
  const std::vector<fs::path> files = json_files_in(folder);
  const auto load_batch = [&](std::size_t first) {
    std::vector<Result> results;
    for (std::size_t at = first; at < std::min(first + batch_size, files.size()); ++at) {
      results.push_back(load_file(files[at], keep));
    }
    return results;
  };
  std::deque<std::future<std::vector<Result>>> batches;
  for (std::size_t started = 0, taken = 0; taken < files.size(); batches.pop_front()) {
    for (; started < files.size() && batches.size() < batches_ahead; started += batch_size) {
      batches.push_back(std::async(load_batch, started));
    }
    for (Result& result : batches.front().get()) take(files[taken++], std::move(result));
  }
}

/// The date of several files is an ISO 8601 interval: "first/last".
void widen_date(Fields& environment, std::string_view date) {
  const std::string known{Node{environment}["date"].string()};
  if (date.empty() || known.empty()) return;
  const std::string_view span = known;
  const std::string_view first = std::min(span.substr(0, span.find('/')), date);
  const std::string_view last = std::max(span.substr(span.find('/') + 1), date);
  if (first != last) environment["date"] = fmt::format("{}/{}", first, last);
}

void absorb(Result& all, Result part) {
  widen_date(all.environment, Node{part.environment}["date"].string());
  const Value* server = part.environment.find("server");
  if (server != nullptr && all.environment.find("server") == nullptr) {
    all.environment["server"] = *server;
  }
  std::ranges::move(part.runs, std::back_inserter(all.runs));
}

Result load_sweep(const sweep::StoredSweep& stored, Keep keep) {
  Result all = load_file(stored.document, keep);
  if (!stored.progress) return all;
  Fields progress = *stored.progress;
  std::size_t done = 0;
  if (!stored.cells.empty()) {
    load_each(stored.cells, keep, [&](const fs::path&, Result cell) {
      ++done;
      absorb(all, std::move(cell));
    });
  }
  sweep::sweep_keys().runs.set(progress, done);
  sweep::sweep_keys().unfinished.set(all.environment, std::move(progress));
  return all;
}

/// A copy of a run would pass for a repeat that agrees with it, and narrow the interval.
void drop_copies(std::vector<Run>& runs) {
  std::set<std::string> seen;
  std::erase_if(runs, [&](const Run& run) {
    if (run.process_id == 0 && run.metrics.values().empty()) return false;
    // A fleet's summary and its pairs stay together.
    if (fleet::fleet_kind().has(run) || fleet::is_pair(run)) return false;
    const List identity{run.kind,       run.name,       to_string(run.status), run.repeat,
                        run.process_id, run.parameters, run.metrics.values()};
    return !seen.insert(json::write(identity)).second;
  });
}

[[noreturn]] void refuse_empty(const fs::path& folder) {
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); entry != end(entry); entry.increment(error)) {
    if (!sweep::find_stored_sweep(entry->path())) continue;
    throw InputError(fmt::format("{}: it holds sweeps; pass one, such as {}, or all with {}",
                                 folder.string(), entry->path().string(),
                                 (folder / "*/").string()));
  }
  throw InputError(fmt::format("{}: it has no .json files", folder.string()));
}

/// Each part is empty where a run does not tell.
struct CaseProgram {
  std::string build_id;
  std::string path;
  /// The program's own. With an interpreter they name the script.
  std::vector<std::string> arguments;
};

/// By the kind and name of each case.
using CasePrograms = std::map<std::pair<std::string, std::string>, CaseProgram>;

CasePrograms programs_of(std::span<const Run> runs) {
  CasePrograms programs;
  for (const Run& run : runs) {
    const std::string id{shared_details().program_id.of(run)};
    const List& command = shared_details().command.node(run).list();
    // What Weir's own commands measured is in their parameters.
    if (command.empty() ? id.empty() : Node{command.front()}.string() == "weir") continue;
    const auto [program, is_new] = programs.try_emplace({run.kind, run.name}, CaseProgram{id});
    if (!is_new) continue;
    std::vector<std::string> words = micro::program_words(run);
    for (std::string& word : words) word = fs::path{word}.lexically_normal();
    if (!words.empty()) program->second = {id, words.front(), {words.begin() + 1, words.end()}};
  }
  return programs;
}

/// Adds `more` to `known`, unless a case that both have is from different programs.
bool join_programs(CasePrograms& known, const CasePrograms& more) {
  for (const auto& [key, one] : more) {
    if (!known.contains(key)) continue;
    const CaseProgram& other = known[key];
    const bool have_ids = !one.build_id.empty() && !other.build_id.empty();
    if (have_ids ? one.build_id != other.build_id : one.path != other.path) return false;
    if (one.arguments != other.arguments) return false;
  }
  // A run with an id speaks for those without, or two builds could both pass for them.
  for (const auto& [key, one] : more) {
    if (known[key].build_id.empty()) known[key] = one;
  }
  return true;
}

/// Runs from different systems or programs must not pass for repeats, so each gets its own result.
/// Its label is the name of its first file.
std::vector<NamedResult> load_folder(const fs::path& folder, Keep keep) {
  std::vector<NamedResult> inputs;
  std::vector<CasePrograms> programs;
  load_each(folder, keep, [&](const fs::path& file, Result one) {
    for (Run& run : one.runs) shared_details().file.set(run, file.filename());
    CasePrograms its_programs = programs_of(one.runs);
    for (std::size_t at = 0; at < inputs.size(); ++at) {
      Result& known = inputs[at].result;
      if (report::is_about_results(known) == report::is_about_results(one) &&
          report::is_same_system(known.environment, one.environment) &&
          join_programs(programs[at], its_programs)) {
        return absorb(known, std::move(one));
      }
    }
    require(inputs.size() < max_inputs_of_folder,
            fmt::format("{}: its files are from more than {} systems or programs", folder.string(),
                        max_inputs_of_folder));
    inputs.push_back({file.stem(), std::move(one)});
    programs.push_back(std::move(its_programs));
  });
  if (inputs.empty()) refuse_empty(folder);
  // A comparison that was saved among the results is about them, and not one of them.
  const auto compares = [](const NamedResult& input) {
    return report::is_about_results(input.result);
  };
  if (!std::ranges::all_of(inputs, compares)) std::erase_if(inputs, compares);
  for (NamedResult& input : inputs) drop_copies(input.result.runs);
  return inputs;
}

std::vector<NamedResult> load_path(const fs::path& path, Keep keep) {
  std::vector<NamedResult> found;
  if (std::error_code ignored; !fs::is_directory(path, ignored)) {
    found.push_back({"", load_file(path, keep)});
  } else if (const auto stored = sweep::find_stored_sweep(path)) {
    found.push_back({"", load_sweep(*stored, keep)});
  } else {
    found = load_folder(path, keep);
  }
  return found;
}

std::string short_name(const fs::path& path) {
  std::error_code ignored;
  const fs::path full = fs::absolute(path, ignored).lexically_normal();
  if (!full.has_filename()) return full.parent_path().filename();
  return is_json(full) ? full.stem() : full.filename();
}

}  // namespace

Result load_result(const fs::path& path, Keep keep) {
  std::vector<NamedResult> found = load_path(path, keep);
  if (found.size() > 1) {
    const bool is_one_system =
        report::is_same_system(found[0].result.environment, found[1].result.environment);
    throw InputError(fmt::format(
        "{}: {} and {} {}; read each alone", path.string(), found[0].label, found[1].label,
        is_one_system ? "have the same case from different programs, builds or arguments"
                      : "were taken on different systems, or from different programs"));
  }
  return std::move(found.front().result);
}

std::vector<NamedResult> load_inputs(std::span<const fs::path> paths) {
  std::map<std::string, int> uses;
  for (const fs::path& path : paths) ++uses[short_name(path)];
  std::map<std::string, int> given;
  std::vector<NamedResult> inputs;
  for (const fs::path& path : paths) {
    std::string label = uses[short_name(path)] == 1 ? short_name(path) : path.string();
    if (const int times = ++given[label]; times > 1) label += fmt::format(" ({})", times);
    std::vector<NamedResult> found = load_path(path, Keep::figures);
    for (NamedResult& one : found) {
      one.label = found.size() == 1 ? label : label + '/' + one.label;
      // An earlier release, or another tool, may have stored some.
      mask_credentials(one.result);
      inputs.push_back(std::move(one));
    }
  }
  return inputs;
}

}  // namespace weir
