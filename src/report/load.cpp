// Results from files and folders.

#include <weir/report.hpp>

#include <fcntl.h>

#include <algorithm>
#include <iterator>

#include <fmt/core.h>

#include "core/descriptor.hpp"
#include "report/document.hpp"
#include "report/google_benchmark.hpp"

namespace weir {
namespace {

namespace fs = std::filesystem;

Result load_file(const fs::path& path, Keep keep) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw InputError(describe_errno(fmt::format("cannot read \"{}\"", path.string())));
  try {
    std::vector<Run> runs;
    json::ReadOptions options = report::stream_runs_into(runs, keep);
    options.allow_non_finite = true;
    const Value rest = json::read_from(file.get(), options);
    if (const auto* keys = std::get_if<Fields>(&rest.data())) {
      if (keys->find("schema_version")) return report::finish_document(rest, std::move(runs));
      if (keys->find("benchmarks")) return report::load_google_benchmark(*keys);
    }
    throw InputError("it is neither a Weir result nor Google Benchmark's JSON output");
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", path.string(), error.what()));
  }
}

/// In order of name. Hidden ones are drafts, or an editor's.
std::vector<fs::path> json_files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); entry != end(entry); entry.increment(error)) {
    const fs::path& path = entry->path();
    if (strcasecmp(path.extension().c_str(), ".json") == 0 &&
        !path.filename().native().starts_with('.')) {
      files.push_back(path);
    }
  }
  if (error) {
    throw InputError(fmt::format("cannot read \"{}\": {}", folder.string(), error.message()));
  }
  std::ranges::sort(files, {}, &fs::path::native);
  return files;
}

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

Result load_sweep(const fs::path& folder, Keep keep) {
  if (is_there(folder / "result.json")) return load_file(folder / "result.json", keep);
  Result all = load_file(folder / "environment.json", keep);
  if (!is_there(folder / "cells")) return all;
  for (const fs::path& path : json_files_in(folder / "cells")) {
    Result cell = load_file(path, keep);
    const Value* server = cell.environment.find("server");
    if (server != nullptr && all.environment.find("server") == nullptr) {
      all.environment["server"] = *server;
    }
    std::ranges::move(cell.runs, std::back_inserter(all.runs));
  }
  return all;
}

}  // namespace

Result load_result(const fs::path& path, Keep keep) {
  std::error_code ignored;
  if (!fs::is_directory(path, ignored)) return load_file(path, keep);
  if (is_there(path / "cells") || is_there(path / "plan.toml")) return load_sweep(path, keep);
  Result all;
  for (const fs::path& file : json_files_in(path)) {
    Result one = load_file(file, keep);
    if (all.environment.empty()) all.environment = std::move(one.environment);
    std::ranges::move(one.runs, std::back_inserter(all.runs));
  }
  return all;
}

}  // namespace weir
