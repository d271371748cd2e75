#include "micro/session/stdout_claim.hpp"

#include "core/result_stream.hpp"
#include "host/linked_names.hpp"
#include "micro/session/program.hpp"

namespace weir::micro {
namespace {

bool prints_for_programs(const Options& options) {
  return !options.help && (options.destination.json || options.format != Format::console ||
                           options.saves_to_stdout());
}

/// Nothing if the executable calls nothing that makes a suite.
std::optional<Options> defaults_of_program() {
  const std::string_view names = host::linked_names();
  const auto links = [names](std::string_view name) { return names.find(name) < names.size(); };
  if (links("_ZN4weir5SuiteC") || links("weir_suite_open")) return Options{};
  if (links("_ZN9benchmark8internal8run_main")) return Options{.front = Front::google};
  if (links("libweir_benchmark") && links("_ZN9benchmark10Initialize")) {
    return Options{.front = Front::google, .own_main = true};
  }
  return std::nullopt;
}

/// It comes before the program's own static constructors.
[[gnu::constructor]] void claim_stdout_early() try {
  const std::optional<Options> defaults = defaults_of_program();
  if (defaults && prints_for_programs(parse_output_options(original_arguments(), *defaults))) {
    divert_stdout();
  }
} catch (const InputError&) {
  // The suite will say so, unless the program takes those words for itself.
}

}  // namespace

void claim_stdout(const Options& options) {
  static bool is_claimed = false;
  is_claimed = is_claimed || prints_for_programs(options);
  if (!is_claimed) return restore_stdout();
  divert_stdout();
  seal_result_stream();
}

}  // namespace weir::micro
