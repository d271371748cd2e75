#include "timing/command_list.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <weir/units.hpp>

#include "core/require.hpp"
#include "core/text.hpp"

namespace weir::timing {
namespace {

/// Sums and differences of such numbers fit 64 bits.
constexpr std::size_t most_digits = 18;

void require_few(std::uint64_t count) {
  require(count <= most_commands, fmt::format("that makes over {} commands, which is the limit",
                                              format_count(most_commands)));
}

std::size_t decimals_in(const std::string& number) {
  return number.size() - std::min(number.find('.'), number.size() - 1) - 1;
}

/// The number × 10 to the power of `decimals`.
std::int64_t scaled(const std::string& number, std::size_t decimals) {
  std::string digits = number + std::string(decimals - decimals_in(number), '0');
  if (const std::size_t point = digits.find('.'); point != std::string::npos)
    digits.erase(point, 1);
  const auto value = parse_number<std::int64_t>(digits);
  require(value && digits.size() <= most_digits &&
              number.find_first_of("0123456789") != std::string::npos,
          fmt::format("\"{}\" is not a number of up to {} digits", number, most_digits));
  return value.value_or(0);
}

std::string unscaled(std::int64_t value, std::size_t decimals) {
  std::string digits = fmt::format("{:0{}}", std::abs(value), decimals + 1);
  if (decimals > 0) digits.insert(digits.size() - decimals, ".");
  return value < 0 ? '-' + digits : digits;
}

/// In one pass, so that a value is never taken for a name.
std::string filled_in(std::string_view text, const Keyed<std::string>& values) {
  std::string filled;
  while (!text.empty()) {
    const std::size_t end = text.starts_with('{') ? text.find('}') : std::string_view::npos;
    const std::string* value =
        end != std::string_view::npos ? values.find(text.substr(1, end - 1)) : nullptr;
    filled += value != nullptr ? std::string_view{*value} : text.substr(0, 1);
    text.remove_prefix(value != nullptr ? end + 1 : 1);
  }
  return filled;
}

void deal_out(std::vector<TimedCommand>& commands, const std::vector<std::string>& texts,
              std::string TimedCommand::*place, std::string_view option) {
  require(texts.size() <= 1 || texts.size() == commands.size(),
          fmt::format("give {} once for all commands, or once for each of the {}", option,
                      commands.size()));
  for (std::size_t at = 0; at < commands.size() && !texts.empty(); ++at) {
    commands[at].*place = filled_in(texts[at % texts.size()], commands[at].variables);
  }
}

std::vector<TimedCommand> with_each_value(const CommandPatterns& patterns) {
  std::vector<TimedCommand> commands;
  for (const std::string& line : patterns.lines) commands.push_back({line});
  for (const auto& [name, values] : patterns.variables) {
    require_few(commands.size() * values.size());
    const std::vector<TimedCommand> before = std::exchange(commands, {});
    for (const std::string& value : values) {
      for (const TimedCommand& one : before) commands.emplace_back(one).variables[name] = value;
    }
  }
  for (TimedCommand& one : commands) one.line = filled_in(one.line, one.variables);
  return commands;
}

}  // namespace

std::vector<TimedCommand> expand_commands(const CommandPatterns& patterns) {
  std::vector<TimedCommand> commands = with_each_value(patterns);
  std::vector<std::string> names = patterns.names;
  // Plain commands are named from the first on, as far as there are names.
  if (patterns.variables.empty()) names.resize(std::max(names.size(), commands.size()));
  require(names.size() <= commands.size(),
          "--command-name is given more often than there are commands");
  deal_out(commands, names, &TimedCommand::name, "--command-name");
  if (!patterns.reference.empty()) {
    commands.insert(commands.begin(), {patterns.reference, patterns.reference_name});
  }
  deal_out(commands, patterns.setup, &TimedCommand::setup, "--setup");
  deal_out(commands, patterns.prepare, &TimedCommand::prepare, "--prepare");
  deal_out(commands, patterns.conclude, &TimedCommand::conclude, "--conclude");
  deal_out(commands, patterns.cleanup, &TimedCommand::cleanup, "--cleanup");
  deal_out(commands, patterns.input, &TimedCommand::input, "--input");
  deal_out(commands, patterns.output, &TimedCommand::output, "--output");
  return commands;
}

std::vector<std::string> scanned_values(const std::string& least, const std::string& most,
                                        const std::string& step) {
  require(!least.empty() && !most.empty(), "an end of the scan is empty");
  const std::string stride = step.empty() ? "1" : step;
  const std::size_t shown = std::max(decimals_in(least), decimals_in(stride));
  const std::size_t decimals = std::max(shown, decimals_in(most));
  const std::int64_t first = scaled(least, decimals);
  const std::int64_t last = scaled(most, decimals);
  const std::int64_t each = scaled(stride, decimals);
  require(decimals == 0 || !step.empty(), "a scan of fractions needs --parameter-step-size");
  require(each > 0, "--parameter-step-size must be above 0");
  require(first <= last, fmt::format("the scan is empty, since {} is more than {}", least, most));
  const std::int64_t count = (last - first) / each + 1;
  require_few(static_cast<std::uint64_t>(count));
  std::vector<std::string> values{unscaled(scaled(least, decimals_in(least)), decimals_in(least))};
  for (std::int64_t at = 1; at < count; ++at) {
    values.push_back(unscaled(scaled(least, shown) + at * scaled(stride, shown), shown));
  }
  return values;
}

std::vector<std::string> listed_values(std::string_view list) {
  std::vector<std::string> values(1);
  for (std::size_t at = 0; at < list.size(); ++at) {
    if (list[at] == ',') {
      values.emplace_back();
      continue;
    }
    if (list.substr(at, 2) == "\\," || list.substr(at, 2) == "\\\\") ++at;
    values.back() += list[at];
  }
  return values;
}

}  // namespace weir::timing
