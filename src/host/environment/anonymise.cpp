// Which of a result's texts may name a host or a user.

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include <weir/environment.hpp>

#include "core/node.hpp"
#include "core/text.hpp"
#include "host/environment/boot_parameters.hpp"
#include "host/environment/pseudonyms.hpp"
#include "host/variable.hpp"

namespace weir {
namespace {

using host::Pseudonyms;

constexpr std::array<std::string_view, 6> identity_keys{
    "mac_address", "addresses", "guid", "uuid", "serial", "cpu_limit_folder"};

/// Where a name may stand alone, at any depth. Elsewhere a host called "ubuntu" or "sender" would
/// spoil words that only happen to be the same.
constexpr std::string_view free_text_keys =
    "host_name host hosts bind command text executable command_line context comparison user "
    "username file senders receivers fairness";

/// "5.15.90.1" is no address.
bool is_version(std::string_view key) {
  return key.ends_with("version") || key == "release" || key == "firmware" || key == "compiler";
}

void learn_this_user(Pseudonyms& names) {
  // Once, since it may ask a directory server. A container's user may have no entry.
  static const std::pair<std::string, std::string> account = [] {
    const passwd* entry = ::getpwuid(::getuid());
    return std::pair{entry != nullptr ? entry->pw_name : "user",
                     entry != nullptr ? entry->pw_dir : ""};
  }();
  names.add_user(account.first, account.second);
  names.add_user(account.first, host::variable("HOME"));
  for (const char* name : {"USER", "LOGNAME", "SUDO_USER"}) names.add_user(host::variable(name));
}

/// The two values of a comparison's difference go by the name of the setting.
std::string_view name_for(std::string_view key, Node parent) {
  for (const std::string_view setting : {"host_name", "command_line"}) {
    if (key != "key" && parent["key"].string().ends_with(setting)) return setting;
  }
  return key;
}

void learn_names(Pseudonyms& names, std::string_view key, Node node) {
  if (is_version(key) || key == "command_line") return;
  if (node.is_object()) {
    if (key == "hosts") names.add_host(node["name"].text());
    for (const auto& [inner_key, inner] : node.entries()) {
      learn_names(names, name_for(inner_key, node), inner);
    }
    return;
  }
  const std::vector<Node> items = node.items();
  if (items.empty()) {
    const std::string text = node.text();
    const bool is_host = key == "host_name" || key == "host" || key == "bind" || key == "--bind";
    if (is_host && (key == "host_name" || text != "local")) names.add_host(text);
    if (has_word("user username --user --username", key)) names.add_user(text);
    if (text.starts_with("--bind=")) names.add_host(text.substr(text.find('=') + 1));
    names.add_users_in(text);
  }
  // An argument goes by the option before it.
  std::string previous;
  for (const Node& item : items) {
    learn_names(names, previous.starts_with("--") ? previous : key, item);
    previous = item.text();
  }
}

void learn_names(Pseudonyms& names, const Run& run) {
  learn_names(names, "", Node{run.parameters});
  learn_names(names, "", Node{run.details});
  names.add_users_in(run.name);
  for (const std::string& note : run.notes) names.add_users_in(note);
}

/// A host may well be called "weir" or "server", which must not spoil "weir ... --server-cpus".
bool is_weirs_own_word(const List& command, std::size_t index) {
  const auto* program = std::get_if<std::string>(&command[0].data());
  const auto* word = std::get_if<std::string>(&command[index].data());
  if (program == nullptr || word == nullptr || *program != "weir") return false;
  return index < 2 || (word->starts_with("--") && word->find('=') == std::string::npos);
}

/// Which texts may hold a host's or a user's name. Any may hold an address or a home folder.
enum class NamesIn { known_keys, phrases_too, all };

Fields cleaned(Pseudonyms& names, const Fields& fields, NamesIn where, bool keyed_by_host = false);

Value cleaned(Pseudonyms& names, std::string_view key, const Value& value, NamesIn where) {
  if (std::ranges::count(identity_keys, key) > 0) return Fields{{"absent", "anonymised"}};
  if (has_word(free_text_keys, key)) where = NamesIn::all;
  if (const auto* fields = std::get_if<Fields>(&value.data())) {
    return cleaned(names, *fields, where, key == "servers");
  }
  if (const auto* list = std::get_if<List>(&value.data())) {
    List items;
    for (const Value& item : *list) {
      const bool kept = key == "command" && is_weirs_own_word(*list, items.size());
      items.push_back(kept ? item : cleaned(names, key, item, where));
    }
    return items;
  }
  const auto* text = std::get_if<std::string>(&value.data());
  if (text == nullptr || is_version(key)) return value;
  if (key == "command_line") return names.without_hosts(host::without_identity(*text));
  const bool is_phrase =
      text->find_first_of(where == NamesIn::phrases_too ? " /@" : "/") != std::string::npos;
  return where == NamesIn::all || is_phrase ? names.without_hosts(*text)
                                            : names.without_addresses(*text);
}

Fields cleaned(Pseudonyms& names, const Fields& fields, NamesIn where, bool keyed_by_host) {
  Fields result;
  for (const auto& [key, value] : fields) {
    const std::string shown =
        keyed_by_host ? names.without_hosts(key) : names.without_addresses(key);
    result[shown] = cleaned(names, name_for(key, fields), value, where);
  }
  return result;
}

}  // namespace

void host::anonymise(Pseudonyms& names, Run& run) {
  learn_this_user(names);
  learn_names(names, run);
  run.name = names.without_hosts(run.name);
  for (std::string& note : run.notes) note = names.without_hosts(note);
  run.parameters = cleaned(names, run.parameters, NamesIn::phrases_too);
  run.details = cleaned(names, run.details, NamesIn::phrases_too);
  for (const auto& [key, reason] : Keyed<std::string>{run.metrics.absent()}) {
    run.metrics.set_absent(key, names.without_hosts(reason));
  }
}

void host::anonymise(Pseudonyms& names, Result& result) {
  learn_this_user(names);
  learn_names(names, "", Node{result.environment});
  for (const Run& run : result.runs) learn_names(names, run);

  result.environment = cleaned(names, result.environment, NamesIn::known_keys);
  for (Run& run : result.runs) anonymise(names, run);
}

void anonymise(Result& result) {
  Pseudonyms names;
  host::anonymise(names, result);
}

}  // namespace weir
