#include "sweep/folder.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <array>
#include <ctime>

#include <fmt/chrono.h>

#include <weir/report.hpp>

#include "report/json.hpp"
#include "report/lookup.hpp"
#include "sweep/spelling.hpp"

namespace weir::sweep {
namespace {

namespace fs = std::filesystem;

constexpr const char* journal_file = "sweep.json";
constexpr std::array final_files{"result.json", "report.html", "report.md", "report.csv"};

/// Of those in the folder; none if it cannot be read.
std::vector<fs::path> entries_of(const fs::path& folder) {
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
  const std::string name = fmt::format("{:%Y-%m-%d_%H-%M-%S}", fmt::localtime(std::time(nullptr)));
  fs::path path = fs::path(default_parent) / name;
  for (int number = 2; !make_folder(path); ++number) {
    path.replace_filename(fmt::format("{}_{}", name, number));
  }
  return path;
}

/// By the time at which it began; names follow the local clock, which can be put back.
fs::path latest_folder() {
  std::optional<std::pair<fs::file_time_type, fs::path>> latest;
  for (const fs::path& path : entries_of(default_parent)) {
    std::error_code error;
    const std::pair candidate{fs::last_write_time(path / journal_file, error), path};
    if (!error && (!latest || candidate > *latest)) latest = candidate;
  }
  if (latest) return latest->second;
  throw InputError(
      fmt::format("there is no sweep to resume under ./{}; name one with --dir", default_parent));
}

}  // namespace

Folder::Folder(fs::path path)
    : path_(std::move(path)), lock_(::open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  if (!lock_) throw InputError(describe_errno(fmt::format("cannot open \"{}\"", path_.string())));
  // Some network file systems cannot lock a folder. That is no reason not to measure.
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw InputError(fmt::format("another sweep is running in \"{}\"", path_.string()));
  }
}

void Folder::check_free(const fs::path& path) {
  std::error_code error;
  if (!is_there(path) || (fs::is_directory(path, error) && fs::is_empty(path, error))) return;
  throw InputError(fmt::format("\"{}\" exists, and is never overwritten; choose another --dir{}",
                               path.string(),
                               is_there(path / journal_file) ? ", or add --resume" : ""));
}

Folder Folder::create(fs::path path, const Sources& sources, const Journal& journal,
                      const Fields& environment) {
  if (path.empty()) path = make_timestamped_folder();
  check_free(path);
  make_folder(path);
  Folder folder(path);
  check_free(path);  // Another sweep may have come first.
  check_writable(path / journal_file);

  std::vector<std::pair<std::string, std::string>> files;
  Fields originals;
  const auto add_copy = [&](const char* name, const Source& source) {
    if (journal.anonymous && names_hosts(source)) return;
    files.emplace_back(name, source.text);
    std::error_code ignored;
    if (!fs::is_regular_file(source.name, ignored)) return;
    // The way from the folder tells less about whose machine this is.
    const fs::path file = fs::canonical(source.name, ignored);
    originals[name] = (journal.anonymous ? fs::relative(file, path, ignored) : file).string();
  };
  add_copy("plan.toml", sources.plan);
  if (sources.site) add_copy("site.toml", *sources.site);
  files.emplace_back("environment.json", to_json({environment}));
  const Fields stored{{"plan", journal.plan_name},
                      {"fingerprint", journal.fingerprint},
                      {"system", journal.system},
                      {"seed", journal.seed},
                      {"anonymous", journal.anonymous},
                      {"site", journal.has_site},
                      {"planned_runs", journal.planned_runs},
                      {"originals", originals}};
  files.emplace_back(journal_file, json::write(stored, 2) + '\n');
  try {
    make_folder(path / "cells");
    for (const auto& [name, text] : files) write_file(path / name, text);
  } catch (const MeasureError&) {
    // Half a beginning could be neither resumed nor begun again.
    std::error_code ignored;
    for (const auto& [name, text] : files) fs::remove(path / name, ignored);
    fs::remove(path / "cells", ignored);
    throw;
  }
  return folder;
}

Folder Folder::open(fs::path path) {
  Folder folder(path.empty() ? latest_folder() : std::move(path));
  if (is_there(folder.path_ / journal_file)) return folder;
  throw InputError(fmt::format("there is no sweep to resume in \"{}\": it has no {}",
                               folder.path_.string(), journal_file));
}

Journal Folder::journal() const {
  const Source source = read_source(path_ / journal_file);
  try {
    const Fields stored = json::read(source.text).fields();
    return {
        stored.at("plan").text(),         stored.at("fingerprint").text(),
        stored.at("system").text(),       static_cast<std::uint64_t>(stored.at("seed").integer()),
        stored.at("anonymous").boolean(), stored.at("site").boolean()};
  } catch (const InputError& error) {
    throw InputError(source.name + ": " + error.what());
  }
}

Fields Folder::environment() const { return load_result(path_ / "environment.json").environment; }

Source Folder::copy_of(const std::string& file, std::string_view way_out) const {
  if (is_there(path_ / file)) return read_source(path_ / file);
  throw InputError(
      fmt::format("\"{}\" has no {}, since an anonymous sweep keeps no file that names hosts; {}",
                  path_.string(), file, way_out));
}

Source Folder::plan() const { return copy_of("plan.toml", "name the plan again"); }
Source Folder::site() const { return copy_of("site.toml", "give --site again"); }

std::optional<Source> Folder::original_of(std::string_view file) const {
  const Value stored = json::read(read_source(path_ / journal_file).text);
  const auto way = report::text_at(report::fields_at(stored.fields(), "originals"), file);
  std::error_code ignored;
  const fs::path original = fs::canonical(path_ / way, ignored);
  if (!fs::is_regular_file(original, ignored)) return std::nullopt;
  return read_source(original);
}

std::optional<Source> Folder::original_plan() const { return original_of("plan.toml"); }
std::optional<Source> Folder::original_site() const { return original_of("site.toml"); }

fs::path Folder::file_of(const Job& job) const {
  return path_ / "cells" / fmt::format("{:06}.json", job.number + 1);
}

bool Folder::has(const Job& job) const { return is_there(file_of(job)); }

Result Folder::load(const Job& job) const {
  try {
    return load_result(file_of(job));
  } catch (const InputError& error) {
    throw InputError(
        fmt::format("{}; remove the file, and --resume runs it again", as_clause(error.what())));
  }
}

void Folder::store(const Job& job, const Result& result) const {
  write_file(file_of(job), to_json(result));
}

void Folder::tidy(bool cells_will_change) const {
  check_writable(path_ / final_files.front());
  make_folder(path_ / "cells");
  std::error_code ignored;
  for (const fs::path& folder : {path_, path_ / "cells"}) {
    for (const fs::path& file : entries_of(folder)) {
      if (file.filename().native().starts_with(".weir-")) fs::remove(file, ignored);
    }
  }
  if (!cells_will_change) return;
  for (const char* name : final_files) fs::remove(path_ / name, ignored);
}

fs::path Folder::publish(const std::string& label, Result& result) const {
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
