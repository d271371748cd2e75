#include "saving/destination.hpp"

#include <unistd.h>

#include <algorithm>
#include <functional>
#include <set>

#include <fmt/format.h>

#include <weir/environment.hpp>

#include "core/command_words.hpp"
#include "core/lower_case.hpp"
#include "core/require.hpp"
#include "host/variable.hpp"
#include "report/file.hpp"
#include "report/kinds.hpp"
#include "saving/earlier.hpp"

namespace weir::saving {
namespace {

namespace fs = std::filesystem;
using Render = std::string (*)(std::span<const NamedResult>);

std::string ending_of(const fs::path& file) { return lower_case(file.extension().native()); }

/// Null for the result document.
Render report_for(const fs::path& file) {
  const std::string ending = ending_of(file);
  if (ending == ".html" || ending == ".htm") return to_html;
  if (ending == ".md" || ending == ".markdown") return to_markdown;
  return ending == ".csv" ? to_csv : nullptr;
}

std::string report_in(const fs::path& file, std::span<const NamedResult> inputs, Success success) {
  const Render render = report_for(file);
  return render == to_csv ? render(inputs) : sealed(render(inputs), success);
}

/// The same for any two names that lead to one entry of a folder, whether that exists or not.
fs::path place_of(const fs::path& file) {
  std::error_code ignored;
  return fs::weakly_canonical(fs::absolute(report::follow_links(file), ignored), ignored);
}

void check_ending(const fs::path& file, Endings endings) {
  if (endings == Endings::any || !is_document(file)) return;
  const bool takes_json = endings == Endings::known;
  require(takes_json && (ending_of(file) == ".json" || !report::is_replaceable(file)),
          fmt::format("\"{}\" does not end in {}.html, .md or .csv", file.string(),
                      takes_json ? ".json, " : ""));
}

/// The reader of a folder leaves these out.
bool holds_a_comparison(const fs::path& file) try {
  return report::is_about_results(load_result(file, Keep::figures));
} catch (const InputError&) {
  return false;
}

bool is_part_of(const fs::path& input, const fs::path& file) {
  std::error_code ignored;
  if (!report::is_replaceable(file) || !fs::exists(file, ignored)) return false;
  if (!fs::is_directory(input, ignored)) return fs::equivalent(input, file, ignored);
  const fs::path target = place_of(file);
  return target.native().starts_with((place_of(input) / "").native()) &&
         ending_of(target) == ".json" && !holds_a_comparison(target);
}

void check_replaceable(const fs::path& file, bool force, const EarlierFile& earlier) {
  check_writable(file);
  require(force || !earlier.is_foreign(),
          fmt::format("\"{}\" has something in it that is not a result or report of Weir's; choose "
                      "another name, or replace it with {} (in a program, WEIR_FORCE=1)",
                      file.string(), flag_name("--force")));
}

/// "data.weir.csv" for "data.csv", or the first free name like it.
fs::path beside(const fs::path& file) {
  for (int number = 1;; ++number) {
    fs::path name = file;
    name.replace_extension(fmt::format(".weir{}{}", number > 1 ? fmt::format("-{}", number) : "",
                                       file.extension().string()));
    if (std::error_code ignored; !fs::exists(fs::symlink_status(name, ignored))) return name;
  }
}

void save_file(const fs::path& file, const std::string& contents, bool force, Success success) {
  std::error_code ignored;
  const EarlierFile earlier{file};
  try {
    // What was measured, or anything else, may have taken the place since it was checked.
    if (report::is_replaceable(file) || fs::is_directory(file, ignored))
      check_replaceable(file, force, earlier);
  } catch (const InputError&) {
    save_beside(file, [&](const fs::path& other) { write_file(other, contents); });
  }
  const fs::path kept = earlier.keep_from(success);
  write_file(file, contents);
  if (success != Success::whole) point_to_earlier(file, kept);
}

void save_each(const Destination& destination, Success success,
               const std::function<std::string(const fs::path&)>& contents_for) {
  std::string troubles;
  std::exception_ptr refusal;
  std::set<fs::path> done;
  for (const fs::path& file : destination.files) {
    if (report::is_replaceable(file) && !done.insert(place_of(file)).second) continue;
    try {
      save_file(file, contents_for(file), destination.force, success);
    } catch (const InputError&) {
      // A format may refuse what it is given. The other files are still worth having.
      refusal = std::current_exception();
    } catch (const MeasureError& error) {
      troubles += (troubles.empty() ? "" : "; ") + std::string{error.what()};
    }
  }
  if (!troubles.empty()) throw MeasureError(troubles);
  if (refusal) std::rethrow_exception(refusal);
}

}  // namespace

void save_beside(const fs::path& file, const std::function<void(const fs::path&)>& write) {
  std::error_code ignored;
  // If its folder has gone too, there is the working one.
  const fs::path other = beside(fs::exists(file.parent_path(), ignored) ? file : file.filename());
  write(other);
  throw MeasureError(
      fmt::format("\"{}\" has changed meanwhile, and is left as it is; the result is in \"{}\"",
                  file.string(), other.string()));
}

bool is_document(const fs::path& file) { return report_for(file) == nullptr; }

void Destination::declare_files(Arguments& arguments, const std::string& out_help) {
  arguments.group(output_group);
  arguments.option("--out", "FILE...", out_help, [this](const std::string& typed) {
    require(!typed.starts_with("--") && (!typed.starts_with('-') || ending_of(typed).size() > 1),
            fmt::format("it needs a file, and \"{0}\" reads as an option; write ./{0}, or "
                        "/dev/stdout",
                        typed));
    files.emplace_back(not_empty(typed));
  });
  arguments.flag("--force", "Replace a file even if it is not one of Weir's", force);
  arguments.flag("--anonymous", "Leave out host and user names, addresses and home folders",
                 anonymous);
}

void Destination::declare(Arguments& arguments) {
  declare_files(arguments, "Also save FILE.json, .html, .md or .csv; may be repeated");
  arguments.flag("--json", "Print the result document alone", json);
}

void Destination::check(std::span<const fs::path> inputs, Endings endings) const {
  for (const fs::path& file : files) {
    require(!is_part_of("/proc/self/exe", file),
            fmt::format("\"{}\" is this program, and would be lost", file.string()));
    for (const fs::path& input : inputs) {
      require(!is_part_of(input, file),
              fmt::format("\"{}\" is an input, and would be lost", file.string()));
    }
    check_ending(file, endings);
    check_replaceable(file, force, EarlierFile{file});
    for (const fs::path& other : files) {
      if (report_for(other) != report_for(file))
        Destination{{file}}.check_apart(flag_name("--out"), other);
    }
  }
}

void Destination::check_apart(const std::string& option, const fs::path& other) const {
  for (const fs::path& file : files) {
    require(other.empty() || !report::is_replaceable(file) || place_of(file) != place_of(other),
            fmt::format("{} and {} both name \"{}\"", flag_name("--out"), option, file.string()));
  }
}

void Destination::make_absolute() {
  for (fs::path& file : files) file = fs::absolute(file);
}

void Destination::conceal(Result& result) const {
  mask_credentials(result);
  if (anonymous) anonymise(result);
}

bool Destination::takes_stdout() const {
  return std::ranges::count(files, STDOUT_FILENO, report::own_descriptor) > 0;
}

void Destination::save(const NamedResult& named, std::string document) const {
  const Success success = success_of(named.result);
  save_each(*this, success, [&](const fs::path& file) {
    if (!is_document(file)) return report_in(file, {&named, 1}, success);
    // With millions of samples it is slow to make.
    if (document.empty()) document = to_json(named.result);
    return document;
  });
}

void Destination::save_reports(std::span<const NamedResult> inputs) const {
  save_each(*this, Success::whole,
            [&](const fs::path& file) { return report_in(file, inputs, Success::whole); });
}

void Destination::save_text(const std::string& text, Success success) const {
  save_each(*this, success, [&](const fs::path&) { return text; });
}

Destination checked_destination(const fs::path& file, Endings endings) {
  const std::string answer{host::variable("WEIR_FORCE")};
  Destination destination{.files = {file}, .force = !answer.empty() && is_yes(answer)};
  destination.check({}, endings);
  destination.make_absolute();
  return destination;
}

}  // namespace weir::saving
