#include "sweep/folder.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <array>
#include <ctime>

#include <fmt/format.h>

#include <weir/report.hpp>

#include "core/time_text.hpp"
#include "report/json.hpp"
#include "sweep/kind/keys.hpp"
#include "sweep/spelling.hpp"

namespace weir::sweep {
namespace {

namespace fs = std::filesystem;

constexpr const char* record_file = "sweep.json";
constexpr const char* environment_file = "environment.json";
constexpr const char* cells_folder = "cells";
constexpr std::array final_files{"result.json", "report.html", "report.md", "report.csv"};

/// Of those in the folder; none if it cannot be read.
std::vector<fs::path> paths_in(const fs::path& folder) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); entry != end(entry); entry.increment(error)) {
    paths.push_back(entry->path());
  }
  return paths;
}

bool is_there(const fs::path& path) { return ::access(path.c_str(), F_OK) == 0; }

/// False if it was there already.
bool make_folder(const fs::path& path) {
  std::error_code error;
  const bool made = fs::create_directories(path, error);
  if (!error) return made;
  const std::string message = fmt::format("cannot make \"{}\": {}", path.string(), error.message());
  if (error.value() == ENOSPC || error.value() == EDQUOT) throw MeasureError(message);
  throw InputError(message);
}

fs::path make_timestamped_folder() {
  const std::string name = time_text("%Y-%m-%d_%H-%M-%S", Zone::local);
  fs::path path = fs::path(default_parent) / name;
  for (int number = 2; !make_folder(path); ++number) {
    path.replace_filename(fmt::format("{}_{}", name, number));
  }
  return path;
}

/// By the time at which it began; names follow the local clock, which can be put back.
fs::path latest_folder() {
  std::optional<std::pair<fs::file_time_type, fs::path>> latest;
  for (const fs::path& path : paths_in(default_parent)) {
    std::error_code error;
    const std::pair candidate{fs::last_write_time(path / record_file, error), path};
    if (!error && (!latest || candidate > *latest)) latest = candidate;
  }
  if (latest) return latest->second;
  throw InputError(
      fmt::format("there is no sweep to resume under ./{}; name one with --dir", default_parent));
}

std::string text_of(const SweepRecord& record) {
  const Fields stored{{"plan", record.plan_name},
                      {"fingerprint", record.fingerprint},
                      {"system", record.system},
                      {"seed", record.seed},
                      {"anonymous", record.anonymous},
                      {"site", record.has_site},
                      {"planned_runs", record.planned_runs},
                      {"programs", List(record.programs.begin(), record.programs.end())},
                      {"originals", record.originals}};
  return json::write(stored, 2) + '\n';
}

SweepRecord read_record(const fs::path& folder) {
  const fs::path file = folder / record_file;
  try {
    const Descriptor opened(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
    if (!opened) throw InputError(describe_errno("cannot read it"));
    const Fields stored = json::read_from(opened.get(), {}).fields();
    SweepRecord record{
        .plan_name = stored.at("plan").text(),
        .fingerprint = stored.at("fingerprint").text(),
        .system = stored.at("system").text(),
        .seed = static_cast<std::uint64_t>(stored.at("seed").integer()),
        .anonymous = stored.at("anonymous").boolean(),
        .has_site = stored.at("site").boolean(),
        .planned_runs = static_cast<std::size_t>(stored.at("planned_runs").integer()),
        .originals = Node{stored}["originals"].fields()};
    for (const Value& digest : Node{stored}["programs"].list())
      record.programs.insert(digest.text());
    return record;
  } catch (const InputError& error) {
    throw InputError(file.string() + ": " + error.what());
  }
}

}  // namespace

std::optional<StoredSweep> find_stored_sweep(const fs::path& folder) {
  const bool has_cells = is_there(folder / cells_folder);
  if (!has_cells && !(is_there(folder / plan_copy) && is_there(folder / environment_file))) {
    return std::nullopt;
  }
  if (const fs::path all = folder / final_files.front(); is_there(all)) return StoredSweep{all};
  Fields progress;
  try {
    sweep_keys().planned_runs.set(progress, read_record(folder).planned_runs);
  } catch (const InputError&) {
    progress = {};  // The runs that it has are worth a report all the same.
  }
  return StoredSweep{folder / environment_file, progress, has_cells ? folder / cells_folder : ""};
}

SweepFolder::SweepFolder(fs::path path)
    : path_(std::move(path)), lock_(::open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  if (!lock_) throw InputError(describe_errno(fmt::format("cannot open \"{}\"", path_.string())));
  // Some network file systems cannot lock a folder. That is no reason not to measure.
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw InputError(fmt::format("another sweep is running in \"{}\"", path_.string()));
  }
}

void SweepFolder::check_free(const fs::path& path) {
  std::error_code error;
  if (!is_there(path) || (fs::is_directory(path, error) && fs::is_empty(path, error))) return;
  throw InputError(fmt::format("\"{}\" exists, and is never overwritten; choose another --dir{}",
                               path.string(),
                               is_there(path / record_file) ? ", or add --resume" : ""));
}

SweepFolder SweepFolder::create(fs::path path, const PlanFiles& sources, const SweepPlan& plan,
                                SweepRecord& record, const Fields& environment) {
  if (path.empty()) path = make_timestamped_folder();
  check_free(path);
  make_folder(path);
  SweepFolder folder(path);
  check_free(path);  // Another sweep may have come first.
  check_writable(path / record_file);

  std::vector<std::pair<std::string, std::string>> files;
  const auto add_copy = [&](const char* name, const PlanFile& source) {
    if (record.anonymous && names_anyone(source)) return;
    if (!holds_credentials(source, plan)) files.emplace_back(name, source.text);
    std::error_code ignored;
    if (!fs::is_regular_file(source.name, ignored)) return;
    // The way from the folder tells less about whose machine this is.
    const fs::path file = fs::canonical(source.name, ignored);
    const std::string way = record.anonymous ? fs::relative(file, path, ignored) : file;
    if (!record.anonymous || !names_user(way)) record.originals[name] = way;
  };
  add_copy(plan_copy, sources.plan);
  if (sources.site) add_copy(site_copy, *sources.site);
  files.emplace_back(environment_file, to_json({environment}));
  files.emplace_back(record_file, text_of(record));
  try {
    make_folder(path / cells_folder);
    for (const auto& [name, text] : files) write_file(path / name, text);
  } catch (const MeasureError&) {
    // Half a beginning could be neither resumed nor begun again.
    std::error_code ignored;
    for (const auto& [name, text] : files) fs::remove(path / name, ignored);
    fs::remove(path / cells_folder, ignored);
    throw;
  }
  return folder;
}

SweepFolder SweepFolder::open(fs::path path) {
  SweepFolder folder(path.empty() ? latest_folder() : std::move(path));
  if (is_there(folder.path_ / record_file)) return folder;
  throw InputError(fmt::format("there is no sweep to resume in \"{}\": it has no {}",
                               folder.path_.string(), record_file));
}

SweepRecord SweepFolder::record() const { return read_record(path_); }

void SweepFolder::store(const SweepRecord& record) const {
  write_file(path_ / record_file, text_of(record));
}

Fields SweepFolder::environment() const {
  return load_result(path_ / environment_file).environment;
}

PlanFile SweepFolder::copy_of(std::string_view file) const {
  if (is_there(path_ / file)) return read_source(path_ / file);
  if (std::optional<PlanFile> original = original_of(file)) return std::move(*original);
  throw InputError(fmt::format(
      "\"{}\" has no {}, since a sweep keeps no file with credentials, and an "
      "anonymous one none that names hosts or users; {}",
      path_.string(), file, file == plan_copy ? "name the plan again" : "give --site again"));
}

std::optional<PlanFile> SweepFolder::original_of(std::string_view file) const {
  const std::string way{Node{record().originals}[file].string()};
  std::error_code ignored;
  const fs::path original = fs::canonical(path_ / way, ignored);
  if (!fs::is_regular_file(original, ignored)) return std::nullopt;
  return read_source(original);
}

fs::path SweepFolder::file_of(const CellRepeat& job) const {
  return path_ / cells_folder / fmt::format("{:06}.json", job.number + 1);
}

bool SweepFolder::has(const CellRepeat& job) const { return is_there(file_of(job)); }

Result SweepFolder::load(const CellRepeat& job) const {
  try {
    return load_result(file_of(job));
  } catch (const InputError& error) {
    throw InputError(
        fmt::format("{}; remove the file, and --resume runs it again", as_clause(error.what())));
  }
}

void SweepFolder::store(const CellRepeat& job, const Result& result) const {
  write_file(file_of(job), to_json(result));
}

void SweepFolder::tidy(bool cells_will_change) const {
  check_writable(path_ / final_files.front());
  make_folder(path_ / cells_folder);
  std::error_code ignored;
  for (const fs::path& folder : {path_, path_ / cells_folder}) {
    for (const fs::path& file : paths_in(folder)) {
      if (file.filename().native().starts_with(".weir-")) fs::remove(file, ignored);
    }
  }
  if (!cells_will_change) return;
  for (const char* name : final_files) fs::remove(path_ / name, ignored);
}

fs::path SweepFolder::publish(const std::string& label, Result& result) const {
  const auto& [document, page, markdown, table] = final_files;
  write_file(path_ / document, to_json(result));
  std::array<NamedResult, 1> inputs{{{label, std::move(result)}}};
  write_file(path_ / page, to_html(inputs));
  write_file(path_ / markdown, to_markdown(inputs));
  write_file(path_ / table, to_csv(inputs));
  result = std::move(inputs[0].result);
  return fs::absolute(path_ / page).lexically_normal();
}

}  // namespace weir::sweep
