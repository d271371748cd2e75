#include "report/model/origin.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "core/node.hpp"
#include "report/kinds.hpp"
#include "report/model/quantity.hpp"

namespace weir::report {
namespace {

/// As the name of a sweep's default folder does.
bool begins_with_a_time(std::string_view label) {
  constexpr std::string_view shape = "0000-00-00_00-00-00";
  return std::ranges::equal(label.substr(0, shape.size()), shape, [](char letter, char wanted) {
    return wanted == '0' ? letter >= '0' && letter <= '9' : letter == wanted;
  });
}

std::string machine_of(Node environment) {
  for (const Node& name : {environment["cpu"]["model"], environment["host_name"],
                           environment["google_benchmark"]["host_name"]}) {
    if (!name.text().empty()) return name.text();
  }
  return "";
}

}  // namespace

std::string days_of(std::span<const NamedResult> inputs) {
  constexpr std::size_t day_length = 10;
  std::set<std::string> days;
  for (const NamedResult& input : inputs) {
    const Node environment{input.result.environment};
    std::string date = environment["date"].text();
    if (date.empty()) date = environment["google_benchmark"]["date"].text();
    if (date.empty()) continue;
    days.insert(date.substr(0, day_length));
    days.insert(date.substr(date.find('/') + 1, day_length));
  }
  if (days.empty()) return "";
  return days.size() == 1 ? *days.begin() : *days.begin() + " to " + *days.rbegin();
}

std::string servers_of(const Result& result) {
  std::set<std::string> servers;
  for (const Run& run : result.runs) {
    const KnownKind* kind = find_kind(run.kind);
    if (kind == nullptr || kind->peer == nullptr || run.status == Status::failed) continue;
    if (!is_part_of_another(run)) servers.insert(kind->peer(run, result.environment));
  }
  return join_known({servers.begin(), servers.end()}, "; ");
}

std::string title_of(std::span<const NamedResult> inputs) {
  if (inputs.size() > 3) return counted(inputs.size(), "input");
  std::vector<std::string> parts;
  for (const NamedResult& input : inputs) {
    if (!begins_with_a_time(input.label)) parts.push_back(input.label);
  }
  if (inputs.size() == 1 || parts.size() < inputs.size()) {
    for (const NamedResult& input : inputs) {
      const std::string machine = machine_of(Node{input.result.environment});
      if (std::ranges::count(parts, machine) == 0) parts.push_back(machine);
    }
    parts.push_back(days_of(inputs));
  }
  const std::string title = join_known(parts, " · ");
  return title.empty() && !inputs.empty() ? inputs.front().label : title;
}

}  // namespace weir::report
