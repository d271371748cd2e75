#include "report/model/system.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/node.hpp"
#include "report/kinds.hpp"
#include "report/planned_runs.hpp"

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

/// "2027-01-01", or "2027-01-01 to 2027-01-03"; empty if no date was recorded.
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

/// The other end of the link runs: "same machine", or its names. Empty if there are no such runs.
std::string servers_of(const Result& result) {
  std::set<std::string> servers;
  for (const Run& run : result.runs) {
    const KnownKind* kind = find_kind(run.kind);
    if (kind == nullptr || kind->peer == nullptr || run.status == Status::failed) continue;
    if (!is_part_of_another(run)) servers.insert(kind->peer(run, result.environment));
  }
  return join_known({servers.begin(), servers.end()}, "; ");
}

Table with_input_columns(std::string title, std::string first,
                         std::span<const NamedResult> inputs) {
  Table table{std::move(title), {{std::move(first)}}};
  for (const NamedResult& input : inputs) table.columns.push_back({input.label});
  return table;
}

std::vector<std::pair<std::string, std::string>> system_rows_of(const NamedResult& input) {
  auto rows = environment_rows(input.result.environment);
  rows.emplace(rows.begin(), "Date", days_of({&input, 1}));
  const auto of_server = [](const auto& row) { return row.first.starts_with("Server "); };
  rows.emplace(std::ranges::find_if(rows, of_server), "Server", servers_of(input.result));
  std::erase_if(rows, [](const auto& row) { return row.second.empty(); });
  return rows;
}

bool is_from_google(const NamedResult& input) {
  const Fields& environment = input.result.environment;
  return environment.find("google_benchmark") != nullptr && environment.find("weir") == nullptr;
}

/// Google Benchmark's files have none of Weir's keys, which says nothing about their machine.
bool is_of_format_only(const Difference& difference, std::span<const NamedResult> inputs) {
  if (difference.key.find('.') != std::string::npos) return false;
  std::set<std::string_view> values;
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    if (!is_from_google(inputs[index])) values.insert(difference.values[index]);
  }
  return values.size() < 2;
}

Table system_table(std::span<const NamedResult> inputs) {
  Table table = with_input_columns("", "", inputs);
  std::map<std::string, std::size_t> positions;
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    for (auto& [label, text] : system_rows_of(inputs[input])) {
      const auto [position, is_new] = positions.try_emplace(label, table.rows.size());
      if (is_new) table.rows.push_back({std::vector<Cell>(inputs.size() + 1)});
      std::vector<Cell>& cells = table.rows[position->second].cells;
      cells.front().text = label;
      if (cells[input + 1].text.empty()) cells[input + 1].text = std::move(text);
    }
  }
  bool all_agree = true;
  for (Table::Row& row : table.rows) {
    const bool agree = std::all_of(row.cells.begin() + 1, row.cells.end(), [&](const Cell& cell) {
      return cell.text == row.cells[1].text;
    });
    if (agree) row.cells.resize(2);
    all_agree = all_agree && agree;
  }
  if (all_agree) table.columns = {{""}, {""}};
  return table;
}

Table difference_table(std::span<const NamedResult> inputs) {
  Table table = with_input_columns("What differed", "Setting", inputs);
  for (const auto& [key, values] : differences_among(inputs)) {
    Table::Row& row = table.rows.emplace_back(Table::Row{{{key}}});
    for (const std::string& value : values) row.cells.push_back({value});
  }
  return table;
}

Table advice_table(std::span<const NamedResult> inputs) {
  std::map<std::pair<std::string, std::string>, std::vector<std::string_view>> holders;
  std::vector<Advice> in_order;
  for (const NamedResult& input : inputs) {
    for (const Advice& advice : environment_advice(input.result.environment)) {
      auto& labels = holders[{advice.problem, advice.fix}];
      if (labels.empty()) in_order.push_back(advice);
      labels.emplace_back(input.label);
    }
  }
  Table table{"Settings that hurt a measurement", {{"Problem"}, {"Fix", Table::Content::command}}};
  for (const auto& [problem, fix] : in_order) {
    const auto& labels = holders[{problem, fix}];
    const bool holds_for_all = labels.size() == inputs.size();
    table.rows.push_back(
        {{{holds_for_all ? problem : fmt::format("{}: {}", fmt::join(labels, ", "), problem)},
          {fix}}});
  }
  return table;
}

}  // namespace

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

std::vector<Difference> differences_among(std::span<const NamedResult> inputs) {
  std::vector<const Fields*> environments;
  for (const NamedResult& input : inputs) environments.push_back(&input.result.environment);
  std::vector<Difference> found = environment_differences(environments);
  std::erase_if(found, [&](const Difference& one) {
    return tells_progress(one.key) || is_of_format_only(one, inputs);
  });
  return found;
}

Section system_section(std::span<const NamedResult> inputs) {
  Section section{Place::system, "System"};
  section.tables = {system_table(inputs), difference_table(inputs), advice_table(inputs)};
  if (section.tables[0].rows.empty()) {
    section.introduction = "No system was recorded.";
  } else if (std::ranges::any_of(inputs, is_from_google) &&
             !std::ranges::all_of(inputs, is_from_google)) {
    section.introduction =
        "Google Benchmark records other facts than Weir, so their environments are not compared.";
  } else if (inputs.size() > 1 && section.tables[1].rows.empty()) {
    section.introduction = "The inputs' environments do not differ.";
  }
  return section;
}

}  // namespace weir::report
