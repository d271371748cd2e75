#include "report/model/settings.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include <fmt/core.h>

#include "core/node.hpp"
#include "core/text.hpp"
#include "report/json.hpp"
#include "report/lookup.hpp"
#include "report/model/quantity.hpp"

namespace weir::report {
namespace {

struct Wording {
  std::string_view key;
  std::string_view pattern;
  /// The value that goes without saying; "*" for any.
  std::string_view usual;
};

/// Any other setting reads "key value".
constexpr std::array<Wording, 23> wordings{{{"transport", "{}"},
                                            {"operation", "{}"},
                                            {"size", "{}"},
                                            {"memory", "{} memory", "host"},
                                            {"server_memory", "{} memory at the server", "host"},
                                            {"host", "to {}", "local"},
                                            {"interface", "on {}", "none"},
                                            {"device", "on {}"},
                                            {"gpu_path", "by {}"},
                                            {"server_gpu_path", "by {} at the server"},
                                            {"back_pressure", "", "*"},
                                            {"server_back_pressure", "", "*"},
                                            {"streams", "{} streams", "1"},
                                            {"direction", "{}", "forward"},
                                            {"rate_packets_per_second", "paced at {}"},
                                            {"burst", "bursts of {}", "1"},
                                            {"load_rate_bits_per_second", "load {}"},
                                            {"batch", "batch {}"},
                                            {"threads", "{} threads", "1"},
                                            {"ip_version", "IPv{}", "4"},
                                            {"mtu", "MTU {}", "*"},
                                            {"seconds", "{}", "*"},
                                            {"socket_buffer", "socket buffer {}"}}};

/// Parameters that Weir chooses unless the option beside them is given.
constexpr std::array<std::pair<std::string_view, std::string_view>, 7> chosen_unless{
    {{"batch", "batch"},
     {"cpus", "cpus"},
     {"inline", "inline-size"},
     {"server_inline", "inline-size"},
     {"queue_depth", "tx-depth"},
     {"server_cpus", "server-cpus"},
     {"warmup_seconds", "warmup"}}};

/// Options of a link's cell that its parameters repeat under another name.
constexpr std::array<std::string_view, 9> renamed_options{"qp",     "tx_depth",    "frame_size",
                                                          "rate",   "target_gbps", "reverse",
                                                          "warmup", "load",        "no_offload"};

/// Options that say how a server was reached, and nothing about what was measured.
constexpr std::array<std::string_view, 3> connection_options{"port", "token_file", "bind"};

std::string replaced(std::string_view text, char from, char to) {
  std::string changed{text};
  std::ranges::replace(changed, from, to);
  return changed;
}

/// A plan may give a number as text.
std::optional<double> number_of(const Value& value) {
  const auto* text = std::get_if<std::string>(&value.data());
  if (text == nullptr) return Node{value}.number();
  const auto number = parse_number<double>(*text);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

std::string text_of(const Value& value, Unit unit) {
  if (const auto* text = std::get_if<std::string>(&value.data())) return *text;
  if (const auto number = Node{value}.number()) return format(*number, unit);
  return value.is_null() ? "none" : json::write(value);
}

Setting setting_of(std::string_view key, const Value& value) {
  Setting setting{.key = std::string{key}, .number = number_of(value)};
  const std::string name = replaced(key, '_', ' ');
  const auto* wording = std::ranges::find(wordings, key, &Wording::key);
  if (const auto* on = std::get_if<bool>(&value.data())) {
    setting.text = *on ? name : "no " + name;
    setting.notable = *on && (wording == wordings.end() || wording->usual != "*");
    return setting;
  }
  const bool is_size = key == "size" || key.ends_with("load_size") || key == "socket_buffer";
  const std::string text = text_of(value, is_size ? Unit::size : unit_of(key));
  if (wording == wordings.end()) {
    setting.text = name + ' ' + (key == "port" ? Node{value}.text() : text);
    return setting;
  }
  setting.text = fmt::format(fmt::runtime(wording->pattern), text);
  if (text == "1" && wording->pattern.ends_with('s')) setting.text.pop_back();
  setting.notable = wording->usual != "*" && wording->usual != text;
  return setting;
}

/// Within a section of a sweep only the matrix varies, so there the command need not be asked.
bool was_given(const Run& run, std::string_view key, std::string_view option) {
  if (const auto* cell = find_as<Fields>(run.details, "cell")) {
    const Fields& values = fields_at(*cell, "values");
    return values.find(key) != nullptr || values.find(option) != nullptr;
  }
  return std::ranges::any_of(list_at(run.details, "command"), [&](const Value& word) {
    const auto* text = std::get_if<std::string>(&word.data());
    return text != nullptr && text->starts_with("--") &&
           std::string_view{*text}.substr(2, text->find('=') - 2) == option;
  });
}

void append(std::string& list, std::string_view item) {
  if (!list.empty()) list += ", ";
  list += item;
}

/// With or without the settings that seldom mean anything to a reader.
Contrast contrast(std::span<const Settings> all, bool in_full) {
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> holders;
  for (const Settings& settings : all) {
    for (const Setting& setting : settings) ++holders[{setting.key, setting.text}];
  }
  Contrast found;
  for (const Settings& settings : all) {
    std::string& label = found.labels.emplace_back();
    for (const Setting& setting : settings) {
      if (holders[{setting.key, setting.text}] < all.size()) {
        if (in_full || setting.notable) append(label, setting.text);
      } else if (setting.notable && found.labels.size() == 1) {
        append(found.shared, setting.text);
      }
    }
  }
  return found;
}

}  // namespace

Settings settings_of(const Run& run) {
  Settings settings;
  for (const auto& [key, value] : run.parameters) {
    // The rate in packets says the same.
    if (key == "rate_bits_per_second" && run.parameters.find("rate_packets_per_second")) continue;
    if (key == "frame_size") continue;  // So does the size.
    Setting& setting = settings.emplace_back(setting_of(key, value));
    for (const auto& [chosen, option] : chosen_unless) {
      if (key != chosen) continue;
      setting.derived = !was_given(run, key, option);
      setting.notable = !setting.derived && key != "warmup_seconds";
    }
  }
  const Fields& cell = fields_at(run.details, "cell");
  const bool is_link = run.parameters.find("transport") != nullptr;
  for (const auto& [option, value] : fields_at(cell, "values")) {
    const std::string key = replaced(option, '-', '_');
    if (find_setting(settings, key) == nullptr &&
        !(is_link && std::ranges::count(renamed_options, key) > 0)) {
      settings.emplace_back(setting_of(key, value)).notable = true;
    }
  }
  for (Setting& setting : settings) {
    if (is_link && std::ranges::count(connection_options, setting.key) > 0) setting.notable = false;
  }
  if (const std::string_view section = text_at(cell, "section"); !section.empty()) {
    settings.push_back({"cell section", std::string{section}});
  }
  for (const std::string_view first : {"size", "transport"}) {
    std::stable_partition(settings.begin(), settings.end(),
                          [first](const Setting& setting) { return setting.key == first; });
  }
  return settings;
}

const Setting* find_setting(const Settings& settings, std::string_view key) {
  const auto found = std::ranges::find(settings, key, &Setting::key);
  return found != settings.end() ? &*found : nullptr;
}

std::string describe(const Settings& settings) {
  std::string text;
  for (const Setting& setting : settings) {
    if (setting.notable) append(text, setting.text);
  }
  return text;
}

Contrast contrast(std::span<const Settings> all) {
  Contrast brief = contrast(all, false);
  const std::set<std::string_view> distinct(brief.labels.begin(), brief.labels.end());
  return distinct.size() == all.size() && !distinct.contains("") ? brief : contrast(all, true);
}

}  // namespace weir::report
