#include "host/environment/anonymise.hpp"

#include <algorithm>
#include <array>

#include <weir/environment.hpp>
#include <weir/run.hpp>

#include "core/find_as.hpp"
#include "host/environment/command_line.hpp"

namespace weir {
namespace {

using host::Pseudonyms;

constexpr std::array<std::string_view, 6> identity_keys{
    "mac_address", "addresses", "guid", "uuid", "serial", "cpu_limit_folder"};

/// Where a host's name may stand. Elsewhere a host called "ubuntu" or "sender" would spoil words
/// that only happen to be the same.
constexpr std::array<std::string_view, 7> free_text_keys{
    "host_name", "host", "bind", "command", "text", "executable", "command_line"};

/// "5.15.90.1" is no address.
bool is_version(std::string_view key) {
  return key.ends_with("version") || key == "release" || key == "firmware" || key == "compiler";
}

void learn_hosts(Pseudonyms& names, const Fields& environment) {
  if (const std::string* name = find_as<std::string>(environment, "host_name"))
    names.add_host(*name);
  for (const auto& [key, value] : environment) {
    if (const auto* inner = std::get_if<Fields>(&value.data())) learn_hosts(names, *inner);
  }
}

void learn_hosts(Pseudonyms& names, const Run& run) {
  for (const char* key : {"host", "bind"}) {
    const std::string* name = find_as<std::string>(run.parameters, key);
    if (name != nullptr && *name != "local") names.add_host(*name);
  }
  const auto* words = find_as<List>(run.details, "command");
  if (words == nullptr) return;
  constexpr std::string_view joined = "--bind=";
  std::string_view previous;
  for (const Value& word : *words) {
    const auto* text = std::get_if<std::string>(&word.data());
    if (text == nullptr) continue;
    if (previous == "--bind") names.add_host(*text);
    if (text->starts_with(joined)) names.add_host(text->substr(joined.size()));
    previous = *text;
  }
}

/// A host may well be called "weir" or "server", which must not spoil "weir ... --server-cpus".
bool is_weirs_own_word(const List& command, std::size_t index) {
  const auto* program = std::get_if<std::string>(&command[0].data());
  const auto* word = std::get_if<std::string>(&command[index].data());
  if (program == nullptr || word == nullptr || *program != "weir") return false;
  return index < 2 || (word->starts_with("--") && word->find('=') == std::string::npos);
}

Fields cleaned(Pseudonyms& names, const Fields& fields);

Value cleaned(Pseudonyms& names, std::string_view key, const Value& value) {
  if (std::ranges::count(identity_keys, key) > 0) return Fields{{"absent", "anonymised"}};
  if (const auto* fields = std::get_if<Fields>(&value.data())) return cleaned(names, *fields);
  if (const auto* list = std::get_if<List>(&value.data())) {
    List items;
    for (const Value& item : *list) {
      const bool kept = key == "command" && is_weirs_own_word(*list, items.size());
      items.push_back(kept ? item : cleaned(names, key, item));
    }
    return items;
  }
  const auto* text = std::get_if<std::string>(&value.data());
  if (text == nullptr || is_version(key)) return value;
  if (key == "command_line") return names.without_hosts(host::without_identity(*text));
  return std::ranges::count(free_text_keys, key) > 0 ? names.without_hosts(*text)
                                                     : names.without_addresses(*text);
}

Fields cleaned(Pseudonyms& names, const Fields& fields) {
  Fields result;
  for (const auto& [key, value] : fields) {
    result[names.without_addresses(key)] = cleaned(names, key, value);
  }
  return result;
}

}  // namespace

void host::anonymise(Pseudonyms& names, Run& run) {
  learn_hosts(names, run);
  run.name = names.without_hosts(run.name);
  for (std::string& note : run.notes) note = names.without_hosts(note);
  run.parameters = cleaned(names, run.parameters);
  run.details = cleaned(names, run.details);
  for (const auto& [key, reason] : Keyed<std::string>{run.metrics.absent()}) {
    run.metrics.set_absent(key, names.without_hosts(reason));
  }
}

void host::anonymise(Pseudonyms& names, Result& result) {
  learn_hosts(names, result.environment);
  for (const Run& run : result.runs) learn_hosts(names, run);

  result.environment = cleaned(names, result.environment);
  for (Run& run : result.runs) anonymise(names, run);
}

void anonymise(Result& result) {
  Pseudonyms names;
  host::anonymise(names, result);
}

}  // namespace weir
