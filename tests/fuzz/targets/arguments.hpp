/// What people type: units, lists of cores, ports, addresses, event names, filters, token files and
/// a suite's flags. The first line names the parser.
#pragma once

#include <array>
#include <cmath>
#include <vector>

#include <fmt/ranges.h>

#include <weir/server.hpp>
#include <weir/units.hpp>

#include "core/lower_case.hpp"
#include "fleet/job/rank_info.hpp"
#include "host/address.hpp"
#include "host/environment/pseudonyms.hpp"
#include "link/arguments.hpp"
#include "memory_file.hpp"
#include "micro/counters/event.hpp"
#include "micro/filter/filter.hpp"
#include "micro/session/options.hpp"
#include "oracle.hpp"
#include "timing/command_list.hpp"

namespace weir::fuzz::arguments {

using Text = const std::string&;

inline constexpr unsigned structured_eighths = 2;

/// If `parse` takes the text, `check` gets the value, and may not refuse.
inline void if_parsed(Text text, auto parse, auto check) {
  decltype(parse(text)) value{};
  if (accepts([&] { value = parse(text); })) check(value);
}

inline bool is_amount(double number) { return std::isfinite(number) && number >= 0; }

inline void check_units(Text text) {
  if_parsed(text, parse_size, [](std::uint64_t size) {
    expect(parse_size(format_size(size)) == size, "a size reads back the same");
  });
  if_parsed(text, parse_count, [&](std::uint64_t count) {
    expect(parse_size(text) == count, "a count is a size too");
  });
  if_parsed(text, parse_seconds, [](Seconds time) {
    expect(is_amount(time.count()) && Clock::get().ticks(time).count >= 0, "a clock can count it");
  });
  if_parsed(text, parse_ratio, [](double ratio) {
    expect(is_amount(ratio) && !format_percent(ratio).empty(), "a ratio is finite");
  });
  if_parsed(text, parse_rate, [](const Rate& rate) {
    const auto* bits = std::get_if<BitRate>(&rate);
    if (bits == nullptr || bits->per_second < 1e-300 || bits->per_second > 1e300) return;
    const double again = std::get<BitRate>(parse_rate(to_string(*bits))).per_second;
    expect(std::abs(again / bits->per_second - 1) < 0.006, "a rate reads back to three digits");
  });
}

inline void check_numbers(Text text) {
  if_parsed(text, parse_cpu_list, [](const CpuList& cpus) {
    const CpuList few(cpus.begin(), cpus.begin() + std::min<std::ptrdiff_t>(std::ssize(cpus), 16));
    expect(few.empty() || parse_cpu_list(fmt::format("{}", fmt::join(few, ","))) == few,
           "a list of cores reads back the same");
  });
  if_parsed(text, parse_port_range, [](PortRange range) {
    expect(range.first > 0 && range.first <= range.last, "a range has a port");
  });
  if_parsed(text, link::parse_port,
            [&](std::uint16_t port) { expect(port == parse_count(text), "a port does not wrap"); });
}

inline void check_address(Text text) {
  if (const auto mac = host::parse_mac(text)) {
    expect(host::hardware_text(*mac) == lower_case(text), "a hardware address is as it was typed");
  }
  if_parsed(text, fleet::parse_subnet, [](const host::Subnet& subnet) {
    expect(subnet.contains(subnet.address), "a subnet holds its own address");
  });
  host::Pseudonyms pseudonyms;
  pseudonyms.add_host(text.substr(0, text.find(' ')));
  pseudonyms.without_hosts(text);
  if (const auto address = host::Address::parse(text)) {
    const auto again = host::Address::parse(address->text());
    expect(again && again->same_host_as(*address), "an address reads back the same");
    expect(
        address->is_wildcard() || pseudonyms.without_addresses(address->text()) != address->text(),
        "an address gets a pseudonym");
  }
}

inline void check_event(Text text) {
  if_parsed(text, micro::find_event, [](const micro::PerfEvent& event) {
    const micro::PerfEvent again = micro::find_event(event.name);
    expect(again.type == event.type && again.config == event.config && again.user == event.user &&
               again.kernel == event.kernel,
           "an event's name finds it again");
  });
}

inline void check_filter(Text text) {
  const std::string name = text.substr(0, std::min<std::size_t>(text.find('\0'), 64));
  const std::string longer = name + 'x';
  const std::array<std::string_view, 2> names{longer, name};
  expect(micro::choose(names, micro::exact_filter(name)) == std::vector<std::size_t>{1},
         "an exact filter chooses its name alone");
  if (name.starts_with('-') || name == "all") return;
  accepts([&] {
    expect(micro::choose(names, name).size() + micro::choose(names, '-' + name).size() == 2,
           "a filter and its negation share the cases");
  });
}

inline void check_token(Text text) {
  if_parsed(MemoryFile{text}.path(), read_token_file, [](Text token) {
    expect(!token.empty() && token.find_first_of("\r\n") == std::string::npos, "a token is a line");
    expect(read_token_file(MemoryFile{"\xEF\xBB\xBF" + token + "\r\n"}.path()) == token ||
               token.size() > 4090,
           "an editor does not change a token");
  });
}

inline void check_flags(Text text) {
  using micro::Front;
  for (micro::Options options :
       std::vector<micro::Options>{{}, {Front::google}, {Front::google, true}}) {
    std::vector<std::string> typed{"suite"};
    for (std::string_view rest = text; !rest.empty();) typed.emplace_back(take_until(rest, "\n"));
    std::vector<std::string> left = typed;
    if (!accepts([&] { options = micro::parse_options(left, options); })) continue;
    auto at = typed.begin();
    for (Text word : left) {
      at = std::find(at, typed.end(), word);
      expect(at++ != typed.end(), "the program's own arguments stay, in order");
    }
    const micro::Goal& goal = options.goal;
    expect(options.repetitions > 0 && goal.iterations != 0U && goal.wanted_precision() > 0 &&
               is_amount(goal.warmup.count()) && is_amount(goal.most_time().count()),
           "flags give a goal that can be met");
  }
}

inline void check_variables(std::string_view text) {
  const std::string least{take_until(text, " ")};
  const std::string most{take_until(text, " ")};
  const std::string step{take_until(text, " ")};
  const std::vector<std::string> listed = timing::listed_values(text);
  expect(!listed.empty() && listed.size() <= text.size() + 1, "a list has a value between commas");
  std::vector<std::string> scanned;
  if (!accepts([&] { scanned = timing::scanned_values(least, most, step); })) return;
  expect(!scanned.empty() && scanned.size() <= timing::most_commands, "a scan is bounded");
  expect(std::ranges::adjacent_find(scanned) == scanned.end(), "a scan moves on");
}

inline void run(std::string_view input) {
  const std::string_view parser = take_until(input, "\n");
  const std::string text{input};
  if (parser == "units") check_units(text);
  if (parser == "numbers") check_numbers(text);
  if (parser == "address") check_address(text);
  if (parser == "event") check_event(text);
  if (parser == "filter") check_filter(text);
  if (parser == "token") check_token(text);
  if (parser == "variables") check_variables(text);
  if (parser == "flags") check_flags(text);
}

}  // namespace weir::fuzz::arguments
