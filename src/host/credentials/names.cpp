// The names and the shapes of credentials.

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "core/lower_case.hpp"
#include "core/text.hpp"
#include "host/credentials/scanning.hpp"
#include "host/credentials/search.hpp"

namespace weir::host {
namespace {

constexpr std::string_view digits = "0123456789";
constexpr std::string_view capitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
constexpr std::string_view small_letters = "abcdefghijklmnopqrstuvwxyz";
/// Letters and digits in a row. Names seldom have so many, and keys seldom fewer.
constexpr std::size_t shortest_random_run = 16;
/// How much likelier a pair of characters is in random letters and digits than in a name, in half
/// bits. Rows are the first one's kind, and columns the second's. The names were the 95,000 long
/// ones with both cases in Debian's C and C++ headers.
constexpr std::array<std::array<std::int8_t, 8>, 8> odds_of_pairs{{
    {0, -4, 2, 5, 4, 9, 9, -2},     // A small vowel,
    {-5, -1, 3, 2, 2, 7, 8, -4},    // common consonant,
    {-4, -1, 6, 1, 1, 5, 6, -5},    // or rare one.
    {5, -2, 3, 2, -2, 1, 7, -3},    // A capital vowel,
    {-4, 1, 4, -1, 0, 3, 6, -5},    // common consonant,
    {-3, 4, 4, -2, 0, 3, 0, -6},    // or rare one.
    {3, 11, 11, 10, 6, 7, -5, -2},  // A digit.
    {0, -1, 2, 0, 0, 2, 1, -2},     // Anything else.
}};
/// 128 to 1.
constexpr int odds_of_a_generated_word = 14;
/// Random text has 16%, and a name such as "Gemm4x8F32K16" far more.
constexpr double most_random_digits = 0.4;
/// A hash or a number has one case, but for its "0x" or "ULL".
constexpr double least_share_of_each_case = 0.1;
/// A number below a PIN's six digits is a count.
constexpr std::size_t longest_count = 5;
constexpr std::size_t commit_hash_size = 40;
/// An access key of AWS, the shortest of the known shapes.
constexpr std::size_t shortest_token = 20;

/// Each name below has one of these in it.
constexpr auto stems =
    std::to_array<std::string_view>({"pass", "pw", "key", "token", "secret", "auth", "jwt", "psk",
                                     "cred", "cookie", "sig", "session", "pat", "otp", "bearer"});

bool is_made_of(std::string_view text, std::string_view bytes) {
  return text.find_first_not_of(bytes) == std::string_view::npos;
}

bool has_one_of(std::string_view text, std::string_view bytes) {
  return text.find_first_of(bytes) != std::string_view::npos;
}

/// Its place in odds_of_pairs.
std::size_t kind_of_character(char byte) {
  if (!is_letter(byte)) return is_among(byte, digits) ? 6 : 7;
  const std::size_t first = is_among(byte, capitals) ? 3 : 0;
  if (is_among(byte, "aeiouAEIOU")) return first;
  return first + (is_among(byte, "jkqvwxyzJKQVWXYZ") ? 2 : 1);
}

/// "X-Api-Key", "apiKey" and "API_KEY_2" all end in "api" and "key".
std::vector<std::string> words_of_name(std::string_view name) {
  std::string spaced;
  char previous = 0;
  for (const char byte : name) {
    if (byte >= 'A' && byte <= 'Z' && previous >= 'a' && previous <= 'z') spaced += ' ';
    spaced += previous = byte;
  }
  std::vector<std::string> words;
  for (const std::string_view word : split(spaced, " -_.0123456789")) {
    words.push_back(lower_case(word));
  }
  return words;
}

bool has_random_run(std::string_view text) {
  return std::ranges::any_of(split(text, " -_.,:;=/+%"), [](std::string_view run) {
    const bool is_mixed = has_one_of(run, digits) || has_one_of(run, capitals);
    return run.size() >= shortest_random_run && is_mixed && !is_made_of(run, digits);
  });
}

/// "$PGPASSWORD", "$(cat file)", a plan's "{key}" and a file's name only say where a secret is.
bool refers_elsewhere(std::string_view value) {
  if (value.starts_with("${") || value.starts_with("$(") || value.starts_with("./") ||
      value.starts_with("~/")) {
    return true;
  }
  if (value.starts_with('/')) return !has_one_of(value, capitals);
  const std::string_view rest = value.substr(1);
  if (value.starts_with('{')) return is_made_of(rest, "abcdefghijklmnopqrstuvwxyz_-}");
  return value.starts_with('$') && is_made_of(rest, std::string{capitals} + "_0123456789");
}

}  // namespace

bool may_name_a_secret(std::string_view name) {
  constexpr int small_letter = 'a' - 'A';
  // For each byte, a bit for each small letter that follows it at the start of a stem.
  static constexpr auto second_letters = [] {
    std::array<std::uint32_t, 256> bits{};
    for (const std::string_view stem : stems) {
      bits.at(static_cast<unsigned char>(stem[0])) |= 1U << (stem[1] % small_letter);
    }
    return bits;
  }();
  for (; name.size() > 1; name.remove_prefix(1)) {
    const std::uint32_t bits = second_letters[static_cast<unsigned char>(name[0] | small_letter)];
    if ((bits >> (static_cast<unsigned char>(name[1]) % small_letter) & 1U) == 0) continue;
    const auto begins_it = [&](std::string_view stem) {
      return stem[0] == (name[0] | small_letter) && lower_case(name.substr(0, stem.size())) == stem;
    };
    if (std::ranges::any_of(stems, begins_it)) return true;
  }
  return false;
}

Secrecy secrecy_of(std::string_view name) {
  if (!may_name_a_secret(name)) return Secrecy::none;
  const std::vector<std::string> words = words_of_name(name);
  const std::string& last = words.back();
  const std::string_view before = words.size() > 1 ? words[words.size() - 2] : std::string_view{};
  // Switches such as --no-password, and the tokens of a language model.
  if (has_word("no ask use with skip max per first next eos bos pad unk", before)) {
    return Secrecy::none;
  }
  const auto ends_in = [&](std::string_view endings) {
    return std::ranges::any_of(split(endings), [&](auto one) { return last.ends_with(one); });
  };
  if (ends_in("password passwd passphrase passcode sshpass requirepass storepass keypass pw") ||
      last == "pwd") {
    return Secrecy::certain;
  }
  const bool is_secret_key =
      last == "key" && has_word(
                           "api app access secret private auth account client license master "
                           "encryption signing subscription",
                           before);
  if (is_secret_key || has_word("pass passin passout auth masterauth jwt psk creds otp", last) ||
      ends_in("token secret credential credentials apikey accesskey secretkey authorization "
              "cookie dbpass pgpass")) {
    return Secrecy::likely;
  }
  const auto hints = [](const std::string& word) {
    return has_word("key token secret password auth sig signature session sessionid pat", word);
  };
  return std::ranges::any_of(words, hints) ? Secrecy::possible : Secrecy::none;
}

bool is_credential(Secrecy secrecy, std::string_view value) {
  if (secrecy == Secrecy::none || value.empty() || value.starts_with(redacted) ||
      refers_elsewhere(value) ||
      has_word("true false yes no on off none null auto basic digest", lower_case(value))) {
    return false;
  }
  // A pattern that looks for one.
  if (value.starts_with(".*") || value.starts_with("[^")) return false;
  if (secrecy == Secrecy::certain) return true;
  if (has_word(".json .yaml .yml .toml .pem .txt",
               value.substr(std::min(value.rfind('.'), value.size())))) {
    return false;
  }
  if (secrecy == Secrecy::likely) return value.size() > longest_count || !is_made_of(value, digits);
  const bool is_commit = value.size() == commit_hash_size && is_made_of(value, "0123456789abcdef");
  return !is_commit && has_random_run(value);
}

bool looks_generated(std::string_view word) {
  if (word.size() < shortest_random_run || word.starts_with("_Z") || has_one_of(word, ".") ||
      word.find(redacted) != std::string_view::npos) {
    return false;
  }
  const auto share_of = [&](std::string_view bytes) {
    const auto is_one = [&](char byte) { return is_among(byte, bytes); };
    return static_cast<double>(std::ranges::count_if(word, is_one)) /
           static_cast<double>(word.size());
  };
  if (std::min(share_of(capitals), share_of(small_letters)) <= least_share_of_each_case)
    return false;
  int odds = 0;
  for (std::size_t at = 1; at < word.size(); ++at) {
    odds += odds_of_pairs.at(kind_of_character(word[at - 1])).at(kind_of_character(word[at]));
  }
  return odds >= odds_of_a_generated_word && share_of(digits) <= most_random_digits;
}

bool has_token_shape(std::string_view word) {
  if (word.size() < shortest_token) return false;
  const auto begins_with = [&](std::string_view prefixes) {
    return std::ranges::any_of(split(prefixes), [&](auto one) { return word.starts_with(one); });
  };
  // An ordinary name may begin like those of the second list. "eyJ" is a JSON Web Token.
  return begins_with(
             "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xoxb- xoxp- xoxa- xapp- AIza "
             "sk_live_ rk_live_ sk_test_ sk-ant- sk-proj- ya29. dop_v1_ dckr_pat_") ||
         (begins_with("sk- hf_ npm_ pypi- hvs. SG. AKIA ASIA eyJ") && has_random_run(word));
}

}  // namespace weir::host
