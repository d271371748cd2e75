#include "compare/programs.hpp"

#include <array>
#include <fstream>

#include <fmt/format.h>

#include "compare/causes/causes.hpp"
#include "compare/layout/reach.hpp"
#include "compare/paired.hpp"
#include "compare/suite_processes.hpp"
#include "core/descriptor.hpp"
#include "core/require.hpp"
#include "host/process.hpp"

namespace weir::compare {
namespace {

namespace fs = std::filesystem;

/// By its first bytes, since a result from a Windows share or an archive can be marked executable.
bool is_program(const fs::path& file) {
  std::error_code ignored;
  if (!fs::is_regular_file(file, ignored)) return false;
  std::array<char, 4> bytes{};
  std::ifstream(file).read(bytes.data(), bytes.size());
  const std::string_view start{bytes.data(), bytes.size()};
  return start == "\177ELF" || start.starts_with("#!");
}

/// A Lua suite that cannot start itself.
bool is_plain_lua(const fs::path& file) {
  return file.extension() == ".lua" && !(is_program(file) && ::access(file.c_str(), X_OK) == 0);
}

}  // namespace

fs::path program_at(const fs::path& path) {
  require(!path.empty(), "a side's name is empty");
  if (::access(path.c_str(), F_OK) != 0) {
    const std::string why = describe_errno(fmt::format("cannot read \"{}\"", path.string()));
    const fs::path found = host::find_program(path);
    const bool has_space = path.native().find(' ') != std::string::npos;
    require(!found.empty(), has_space ? why + "; for command lines, add --commands" : why);
    return found;
  }
  if (is_plain_lua(path)) return fs::absolute(path);
  if (!is_program(path)) return {};
  require(::access(path.c_str(), X_OK) == 0,
          fmt::format("\"{}\" may not be run; try chmod +x", path.string()));
  return path.has_parent_path() ? path : "." / path;
}

std::vector<Run> compare_programs(const Both<fs::path>& programs, const CompareOptions& options,
                                  const SourceWrapper& wrap) {
  for (const std::string& word : options.arguments) {
    // A flag would beat the variable by which Weir drives the program.
    const bool is_harmless =
        word.starts_with("--benchmark_context") || word.starts_with("--benchmark_min_warmup_time");
    require(is_harmless || !word.starts_with("--benchmark_"),
            fmt::format("{}: Weir sets such flags itself; see --filter and --max-time", word));
  }
  const auto command = [&](const fs::path& program) {
    std::vector<std::string> words = options.arguments;
    words.insert(words.begin(), program);
    if (is_plain_lua(program)) words.insert(words.begin(), "luajit");
    return words;
  };
  const std::array commands{command(programs[0]), command(programs[1])};
  const bool are_weir =
      list_cases(commands[0], 0, options).is_weir && list_cases(commands[1], 1, options).is_weir;
  auto source = (are_weir ? weir_suites : google_suites)(commands, options);
  if (wrap) source = wrap(std::move(source));
  std::vector<Run> runs = compare_paired(
      *source, options, options.all ? ReachFinder{} : layout::reach_finder(commands, options));
  source.reset();
  causes::add_causes(runs, causes::cases_of(commands, options), options);
  return runs;
}

}  // namespace weir::compare
