// Results from files and folders.

#include <weir/report.hpp>

#include <fcntl.h>

#include <algorithm>
#include <deque>
#include <future>
#include <iterator>
#include <map>
#include <set>

#include <fmt/core.h>

#include "core/descriptor.hpp"
#include "report/document.hpp"
#include "report/google_benchmark.hpp"
#include "report/json.hpp"
#include "report/lookup.hpp"
#include "report/model/origin.hpp"
#include "report/same_system.hpp"

namespace weir {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_systems = 64;

Result load_file(const fs::path& path, Keep keep) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw InputError(describe_errno(fmt::format("cannot read \"{}\"", path.string())));
  try {
    report::RunCollector runs;
    json::ReadOptions options = runs.options(keep);
    options.allow_non_finite = true;
    const Value rest = json::read_from(file.get(), options);
    if (const auto* keys = std::get_if<Fields>(&rest.data())) {
      if (keys->find("schema_version")) return runs.finish(rest);
      if (keys->find("benchmarks")) return report::load_google_benchmark(*keys);
    }
    throw InputError("it is neither a Weir result nor Google Benchmark's JSON output");
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", path.string(), error.what()));
  }
}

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

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

/// The date of several files is an ISO 8601 interval: "first/last".
void widen_date(Fields& environment, std::string_view date) {
  const std::string known{report::text_at(environment, "date")};
  if (date.empty() || known.empty()) return;
  const std::string_view span = known;
  const std::string_view first = std::min(span.substr(0, span.find('/')), date);
  const std::string_view last = std::max(span.substr(span.find('/') + 1), date);
  if (first != last) environment["date"] = fmt::format("{}/{}", first, last);
}

void absorb(Result& all, Result part) {
  widen_date(all.environment, report::text_at(part.environment, "date"));
  const Value* server = part.environment.find("server");
  if (server != nullptr && all.environment.find("server") == nullptr) {
    all.environment["server"] = *server;
  }
  std::ranges::move(part.runs, std::back_inserter(all.runs));
}

/// Null if the folder does not say; the runs that it has are worth a report all the same.
Value planned_runs(const fs::path& folder) try {
  const Descriptor file(::open((folder / "sweep.json").c_str(), O_RDONLY | O_CLOEXEC));
  return file ? json::read_from(file.get(), {}).fields().at("planned_runs") : Value{};
} catch (const InputError&) {
  return {};
}

Result load_sweep(const fs::path& folder, Keep keep) {
  if (is_there(folder / "result.json")) return load_file(folder / "result.json", keep);
  Result all = load_file(folder / "environment.json", keep);
  std::size_t done = 0;
  if (is_there(folder / "cells")) {
    load_each(folder / "cells", keep, [&](const fs::path&, Result cell) {
      ++done;
      absorb(all, std::move(cell));
    });
  }
  all.environment[report::unfinished_key] =
      Fields{{"runs", done}, {"planned_runs", planned_runs(folder)}};
  return all;
}

/// A copy of a run would pass for a repeat that agrees with it, and narrow the interval.
void drop_copies(std::vector<Run>& runs) {
  std::set<std::string> seen;
  std::erase_if(runs, [&](const Run& run) {
    if (run.process_id == 0 && run.metrics.values().empty()) return false;
    // A fleet's summary and its pairs stay together.
    if (run.kind == report::fleet_kind || report::is_pair(run)) return false;
    const List identity{run.kind,       run.name,       to_string(run.status), run.repeat,
                        run.process_id, run.parameters, run.metrics.values()};
    return !seen.insert(json::write(identity)).second;
  });
}

[[noreturn]] void refuse_empty(const fs::path& folder) {
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); entry != end(entry); entry.increment(error)) {
    if (!is_there(entry->path() / "sweep.json")) continue;
    throw InputError(fmt::format("{}: it holds sweeps; pass one, such as {}, or all with {}",
                                 folder.string(), entry->path().string(),
                                 (folder / "*/").string()));
  }
  throw InputError(fmt::format("{}: it has no .json files", folder.string()));
}

/// Runs from different systems must not pass for repeats, so each system gets its own result. Its
/// label is the name of its first file.
std::vector<NamedResult> load_by_system(const fs::path& folder, Keep keep) {
  std::vector<NamedResult> systems;
  load_each(folder, keep, [&](const fs::path& file, Result one) {
    for (Run& run : one.runs) run.details["file"] = file.filename().native();
    const auto same = std::ranges::find_if(systems, [&](const NamedResult& system) {
      return report::is_same_system(system.result.environment, one.environment);
    });
    if (same != systems.end()) {
      absorb(same->result, std::move(one));
    } else if (systems.size() < max_systems) {
      systems.push_back({file.stem(), std::move(one)});
    } else {
      throw InputError(
          fmt::format("{}: its files are from more than {} systems", folder.string(), max_systems));
    }
  });
  if (systems.empty()) refuse_empty(folder);
  for (NamedResult& system : systems) drop_copies(system.result.runs);
  return systems;
}

std::vector<NamedResult> load_path(const fs::path& path, Keep keep) {
  std::vector<NamedResult> found;
  if (std::error_code ignored; !fs::is_directory(path, ignored)) {
    found.push_back({"", load_file(path, keep)});
  } else if (is_there(path / "cells") ||
             (is_there(path / "plan.toml") && is_there(path / "environment.json"))) {
    found.push_back({"", load_sweep(path, keep)});
  } else {
    found = load_by_system(path, keep);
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
    throw InputError(fmt::format("{}: {} and {} were taken on systems that differ; read each alone",
                                 path.string(), found[0].label, found[1].label));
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
      inputs.push_back(std::move(one));
    }
  }
  return inputs;
}

}  // namespace weir
