#include "sweep/source.hpp"

#include <fcntl.h>

#include <filesystem>
#include <vector>

#include <fmt/format.h>

#include <weir/units.hpp>

#include "core/descriptor.hpp"
#include "core/require.hpp"
#include "report/result_text.hpp"

namespace weir::sweep {
namespace {

std::vector<PlanFile> built_in_plans() {
  return {
#include "built_in_plans.inc"
  };
}

}  // namespace

PlanFile read_source(const std::string& path) {
  const auto refuse = [&] { throw InputError(describe_errno("cannot read \"" + path + '"')); };
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) refuse();
  std::string text(max_source_bytes + 1, '\0');
  std::size_t size = 0;
  while (const ssize_t more = ::read(file.get(), text.data() + size, text.size() - size)) {
    if (more < 0) refuse();
    size += static_cast<std::size_t>(more);
  }
  if (size > max_source_bytes) {
    throw InputError(fmt::format("{}: a plan is at most {}", path, format_size(max_source_bytes)));
  }
  text.resize(size);
  try {
    require(text.find('\0') > 1, "it is UTF-16 without a byte order mark; save it as UTF-8");
    return {path, report::as_utf8(std::move(text))};
  } catch (const InputError& error) {
    throw InputError(path + ": " + error.what());
  }
}

PlanFile find_plan(const std::string& name) {
  std::error_code ignored;
  const auto file = std::filesystem::status(name, ignored);
  const bool is_word = name.find_first_of("./") == std::string::npos;
  if (!is_word || (exists(file) && !is_directory(file))) return read_source(name);
  std::vector<std::string> names;
  for (const PlanFile& plan : built_in_plans()) {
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
