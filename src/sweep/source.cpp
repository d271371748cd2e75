#include "sweep/source.hpp"

#include <filesystem>
#include <fstream>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <weir/units.hpp>

#include "core/descriptor.hpp"
#include "core/require.hpp"
#include "report/json.hpp"
#include "report/result_text.hpp"

namespace weir::sweep {

PlanFile read_source(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text(max_source_bytes + 1, '\0');
  if (!file || file.read(text.data(), std::ssize(text)).bad()) {
    throw InputError(describe_errno("cannot read \"" + path + '"'));
  }
  text.resize(static_cast<std::size_t>(file.gcount()));
  try {
    require(text.size() <= max_source_bytes, "a plan is at most " + format_size(max_source_bytes));
    require(text.find('\0') > 1, "it is UTF-16 without a byte order mark; save it as UTF-8");
    text = report::as_utf8(std::move(text));
    require(json::valid_utf8(text) == text,
            "it is not UTF-8, but perhaps Latin-1; save it as UTF-8");
    return {path, std::move(text)};
  } catch (const InputError& error) {
    throw InputError(path + ": " + error.what());
  }
}

PlanFile find_plan(const std::string& name) {
  std::error_code ignored;
  const auto file = std::filesystem::status(name, ignored);
  const bool is_word = name.find_first_of("./") == std::string::npos;
  if (!is_word || (exists(file) && !is_directory(file))) return read_source(name);
  const std::vector<PlanFile> built_in{
#include "built_in_plans.inc"
  };
  std::vector<std::string> names;
  for (const PlanFile& plan : built_in) {
    if (plan.name == name) return plan;
    names.push_back(plan.name);
  }
  throw InputError(fmt::format("\"{}\" is neither a file nor a built-in plan ({})", name,
                               fmt::join(names, ", ")));
}

void PlanLine::refuse(std::string_view cause) const {
  throw InputError(fmt::format("{}:{}: {}", file, line, cause));
}

}  // namespace weir::sweep
