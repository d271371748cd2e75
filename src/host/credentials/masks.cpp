#include "host/credentials/masks.hpp"

#include <sodium.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>

#include <fmt/format.h>

#include <weir/environment.hpp>

#include "core/node.hpp"
#include "core/text.hpp"
#include "host/cpus.hpp"
#include "host/credentials/search.hpp"
#include "host/kernel_file.hpp"

namespace weir {
namespace host {
namespace {

/// Two of 10,000 different values share a tag, and so pass for one case, once in five million.
constexpr std::size_t tag_digits = 12;
/// A shorter secret is masked only beside its name: alone, it would match ordinary words.
constexpr std::size_t shortest_known = 4;
/// The same for a variable, which may have nothing to do with the run: POSTGRES_PASSWORD=test.
constexpr std::size_t shortest_inherited = 6;

/// No result holds any of it. A file's time is part of it because a container's image may have
/// given its /etc/machine-id to the world, and a link's peer is told the boot's id.
std::string key_of_this_machine() {
  const std::string lasting = read_kernel_file("/etc/machine-id").value_or("");
  struct stat file {};
  ::stat(lasting.empty() ? "/etc/passwd" : "/etc/machine-id", &file);
  return fmt::format("{} {} {} {}", lasting.empty() ? machine_id() : lasting, file.st_ino,
                     file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
}

std::string mask_of(std::string_view secret) {
  static const std::string key = key_of_this_machine();
  const std::string keyed = fmt::format("weir mask {} {}", key, secret);
  std::array<unsigned char, crypto_hash_sha256_BYTES> hash{};
  crypto_hash_sha256(hash.data(), reinterpret_cast<const unsigned char*>(keyed.data()),
                     keyed.size());
  std::array<char, tag_digits + 1> tag{};
  sodium_bin2hex(tag.data(), tag.size(), hash.data(), tag_digits / 2);
  return fmt::format("{}-{}", redacted, tag.data());
}

std::string between_nuls(std::span<const std::string> words) {
  std::string joined(1, '\0');
  for (const std::string& word : words) joined += word + '\0';
  return joined;
}

/// Empty unless it is a list of texts, as a command is.
std::vector<std::string> arguments_in(const List& list) {
  std::vector<std::string> words;
  for (const Value& item : list) {
    const auto* text = std::get_if<std::string>(&item.data());
    if (text == nullptr || text->find('\0') != std::string::npos) return {};
    words.push_back(*text);
  }
  return words;
}

/// All of the value, if its key makes it a credential. A plan may give a password as a number.
std::string secret_under(std::string_view key, const Value& value) {
  const auto* text = std::get_if<std::string>(&value.data());
  const auto* number = std::get_if<std::int64_t>(&value.data());
  if (text == nullptr && number == nullptr) return "";
  const Secrecy secrecy = secrecy_of(key);
  if (number != nullptr && secrecy != Secrecy::certain) return "";
  const std::string whole = text != nullptr ? *text : std::to_string(*number);
  return is_credential(secrecy, whole) ? whole : "";
}

/// Weir chose that word, even if "--pass=slower" has made it a secret. A gate goes by it.
bool is_judgement(std::string_view key, std::string_view text) {
  return has_word("verdict limit outcome presence", key) &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_") == std::string_view::npos;
}

}  // namespace

CredentialMasks::CredentialMasks() {
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const std::string_view name = variable.substr(0, variable.find('='));
    const std::string_view value = variable.substr(std::min(name.size() + 1, variable.size()));
    // The shell's working folder, whose name reads as a password's.
    if (name == "PWD") continue;
    // DATABASE_URL has its password inside.
    std::vector<std::string_view> secrets = credentials_in(value);
    if (is_credential(secrecy_of(name), value)) secrets = {value};
    for (const std::string_view secret : secrets) {
      if (secret.size() >= shortest_inherited) known_.emplace(secret);
    }
  }
}

void CredentialMasks::remember(std::string_view secret) {
  has_met_any_ = true;
  if (secret.size() >= shortest_known && is_credential(Secrecy::likely, secret)) {
    known_.emplace(secret);
  }
}

void CredentialMasks::learn(std::string_view text) {
  for (const std::string_view secret : credentials_in(text)) remember(secret);
  has_met_any_ = has_met_any_ || !places_of_known(text).empty();
}

void CredentialMasks::learn(std::span<const std::string> words) { learn(between_nuls(words)); }

void CredentialMasks::learn(std::string_view key, const Value& value) {
  if (const std::string secret = secret_under(key, value); !secret.empty()) {
    remember(secret);
  } else if (const auto* text = std::get_if<std::string>(&value.data())) {
    learn(*text);
  } else if (const auto* fields = std::get_if<Fields>(&value.data())) {
    for (const auto& [inner_key, inner] : *fields) learn(inner_key, inner);
  } else if (const auto* list = std::get_if<List>(&value.data())) {
    if (const auto words = arguments_in(*list); !words.empty()) return learn(words);
    for (const Value& item : *list) learn("", item);
  }
}

std::vector<std::string_view> CredentialMasks::places_of_known(std::string_view text) const {
  const auto is_letter_at = [&](std::size_t at) {
    return at < text.size() && std::isalpha(static_cast<unsigned char>(text[at])) != 0;
  };
  std::vector<std::string_view> places;
  for (const std::string& secret : known_) {
    // The password "post" is not in "postgres".
    const bool is_a_word = std::ranges::all_of(secret, [](unsigned char c) { return isalpha(c); });
    for (std::size_t at = 0; (at = text.find(secret, at)) != text.npos; at += secret.size()) {
      if (is_a_word && (is_letter_at(at - 1) || is_letter_at(at + secret.size()))) continue;
      places.push_back(text.substr(at, secret.size()));
    }
  }
  return places;
}

std::string CredentialMasks::masked(std::string_view text) const {
  std::vector<std::string_view> places = credentials_in(text);
  std::ranges::copy(places_of_known(text), std::back_inserter(places));
  std::ranges::sort(places, {}, &std::string_view::data);
  std::string result;
  const char* copied = text.begin();
  for (auto place = places.begin(); place != places.end();) {
    const char* const begin = place->begin();
    result.append(copied, begin);
    // Those that overlap get one mask.
    for (copied = place->end(); place != places.end() && place->begin() < copied; ++place) {
      copied = std::max(copied, place->end());
    }
    result += mask_of({begin, copied});
  }
  return result.append(copied, text.end());
}

std::vector<std::string> CredentialMasks::masked(std::span<const std::string> words) const {
  std::vector<std::string> result;
  const std::string joined = masked(between_nuls(words));
  for (std::size_t at = 1; at < joined.size(); at += result.back().size() + 1) {
    result.emplace_back(joined.c_str() + at);
  }
  return result;
}

Value CredentialMasks::masked(std::string_view key, const Value& value) const {
  if (const std::string secret = secret_under(key, value); !secret.empty()) return mask_of(secret);
  if (const auto* text = std::get_if<std::string>(&value.data())) {
    return is_judgement(key, *text) ? *text : masked(*text);
  }
  if (const auto number = Node{value}.integer();
      number && known_.contains(std::to_string(*number))) {
    return mask_of(std::to_string(*number));
  }
  if (const auto* fields = std::get_if<Fields>(&value.data())) {
    Fields result;
    for (const auto& [inner_key, inner] : *fields) result[inner_key] = masked(inner_key, inner);
    return result;
  }
  const auto* list = std::get_if<List>(&value.data());
  if (list == nullptr) return value;
  const std::vector<std::string> words = masked(arguments_in(*list));
  List result(words.begin(), words.end());
  if (!words.empty()) return result;
  for (const Value& item : *list) result.push_back(masked("", item));
  return result;
}

std::string without_tags(std::string text) {
  const std::string opening = fmt::format("{}-", redacted);
  for (std::size_t at = 0; (at = text.find(opening, at)) != std::string::npos;) {
    text.erase(at += redacted.size(), 1 + tag_digits);
  }
  return text;
}

void mask_credentials(Result& result, CredentialMasks shared) {
  const auto learn = [](CredentialMasks& masks, const Fields& fields) {
    for (const auto& [key, value] : fields) masks.learn(key, value);
  };
  learn(shared, result.environment);
  if (shared.has_met_any()) result.environment = shared.masked("", result.environment).fields();
  // Each run learns by itself, so that its name does not depend on which others ran.
  for (Run& run : result.runs) {
    CredentialMasks masks = shared;
    masks.learn(run.name);
    for (const std::string& note : run.notes) masks.learn(note);
    for (const auto& [key, reason] : run.metrics.absent()) masks.learn(reason);
    learn(masks, run.parameters);
    learn(masks, run.details);
    if (!masks.has_met_any()) continue;
    run.name = masks.masked(run.name);
    for (std::string& note : run.notes) note = masks.masked(note);
    for (const auto& [key, reason] : Keyed<std::string>{run.metrics.absent()}) {
      run.metrics.set_absent(key, masks.masked(reason));
    }
    run.parameters = masks.masked("", run.parameters).fields();
    run.details = masks.masked("", run.details).fields();
  }
}

}  // namespace host

void mask_credentials(Result& result) { host::mask_credentials(result, {}); }

}  // namespace weir
