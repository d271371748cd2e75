// One pass over the words of the text. Each rule looks at a word and at what follows it.

#include "host/credentials/search.hpp"

#include <algorithm>

#include "core/lower_case.hpp"
#include "core/text.hpp"
#include "host/credentials/programs.hpp"
#include "host/credentials/scanning.hpp"

namespace weir::host {
namespace {

using std::string_view;

/// Whether the argument after an option is the next option, and not a value that begins with "-".
/// In doubt it is a value: a lost option does less harm than a stored password.
bool is_next_option(string_view argument, Secrecy secrecy) {
  if (!argument.starts_with('-')) return false;
  const string_view whole = up_to(shell_word(argument.substr(0, judged_bytes)), "=");
  const bool is_plain = without_leading(whole, "abcdefghijklmnopqrstuvwxyz-_").empty();
  if (whole.size() <= 2 || (is_plain && whole.starts_with("--"))) return true;
  return is_plain && (secrecy != Secrecy::certain || secrecy_of(whole) != Secrecy::none);
}

class CredentialSearch {
 public:
  explicit CredentialSearch(string_view text) : text_(text), rest_(text), programs_(text) {}

  std::vector<string_view> run() && {
    while (!(rest_ = next_argument(rest_)).empty()) {
      word_ = name_at(rest_);
      if (word_.empty() && is_among(rest_.front(), "|;&\n")) programs_.separate(rest_.data());
      rest_.remove_prefix(std::max<std::size_t>(word_.size(), 1));
      if (word_.empty()) continue;
      before_ = word_.data() == text_.data() ? ' ' : *(word_.data() - 1);
      if (!by_shape() && !in_address() && !take(programs_.after(word_, before_))) by_name_or_look();
    }
    return std::move(found_);
  }

 private:
  bool take(string_view value, Secrecy secrecy = Secrecy::certain) {
    value = up_to(value, "\0"sv);
    if (!is_credential(secrecy, value)) return false;
    found_.push_back(value);
    rest_ = {value.end(), text_.end()};
    return true;
  }

  [[nodiscard]] string_view nearby() const { return rest_.substr(0, judged_bytes); }

  bool take_at(string_view text, char opener, Secrecy secrecy) {
    return is_credential(secrecy, value_at(text.substr(0, judged_bytes), opener)) &&
           take(value_at(text, opener), secrecy);
  }

  bool take_next_argument(Secrecy secrecy) {
    if (rest_.starts_with('\0')) {
      return !is_next_option(rest_.substr(1), secrecy) && take_at(rest_.substr(1), '\0', secrecy);
    }
    const string_view next = next_argument(rest_);
    // In "grep 'Bearer ' log" the quote ends there.
    const bool has_ended = is_among(before_, quotes) && next.starts_with(before_);
    return next.size() < rest_.size() && !is_next_option(next, secrecy) && !has_ended &&
           take_at(next, ' ', secrecy);
  }

  bool by_shape() {
    if (word_ == "KEY-----" && string_view{text_.begin(), word_.begin()}.ends_with("PRIVATE ")) {
      return take(trimmed(rest_.substr(0, rest_.find("-----END"))));
    }
    if (word_ == "hooks.slack.com") return take(shell_word(without_leading(rest_, "/")));
    return has_token_shape(word_) && take(word_.substr(0, word_.find_last_not_of('.') + 1));
  }

  /// "https://me:PASSWORD@host", "https://TOKEN@host", and a database's "me:PASSWORD@host/name".
  bool in_address() {
    if (!rest_.starts_with(':')) return false;
    if (!rest_.starts_with("://")) {
      const string_view address = up_to(nearby().substr(1), ends_of_argument);
      const std::size_t at = up_to(address, "/").rfind('@');
      if (at == string_view::npos || address.substr(at).starts_with("@sha256:")) return false;
      // "npm:name@4" and "npm:name@latest" are versions, and "DOMAIN/me:PASSWORD@host" is none.
      const bool has_more = address.find_first_of(":/(", at) != string_view::npos;
      return (before_ == '/' ? !has_more && at + 1 < address.size() && is_letter(address[at + 1])
                             : has_more) &&
             take(address.substr(0, at), Secrecy::likely);
    }
    const string_view address = up_to(nearby().substr(3), ends_of_argument);
    const string_view authority = up_to(address, "/?#");
    const std::size_t colon = authority.find(':');
    std::size_t at = authority.rfind('@');
    if (at == string_view::npos && colon != string_view::npos && !authority.starts_with('[')) {
      // What is no port is a password with a "/" in it.
      const string_view port = up_to(authority.substr(colon + 1), "'\",");
      if (!without_leading(port, "0123456789").empty()) at = address.find('@');
    }
    if (at == string_view::npos) return false;
    // A password may have both an "@" and a "/" in it.
    if (colon < at) at = std::max(at + 1, up_to(address, "?#").rfind('@') + 1) - 1;
    return colon < at ? take(address.substr(colon + 1, at - colon - 1))
                      : take(address.substr(0, at), Secrecy::possible);
  }

  /// No list has every program's options, so an argument may give itself away.
  void by_name_or_look() {
    if (by_name() || word_.data() == text_.data() || !is_among(before_, " \0'\":"sv)) return;
    const bool is_joined = word_.size() > 2 && word_.starts_with('-') && word_[1] != '-';
    string_view value = word_.substr(is_joined ? 2 : 0);
    // Base64 has these in it.
    while (value.end() != text_.end() && is_among(*value.end(), "+/")) {
      value = {value.begin(), name_at({value.end() + 1, text_.end()}).end()};
    }
    if (looks_generated(value)) take(value);
  }

  bool by_name() {
    if (!may_name_a_secret(word_)) return false;
    const std::string name = lower_case(word_);
    if (name.ends_with("bearer")) {
      const std::string next = lower_case(name_at(without_leading(nearby(), " ")));
      return !has_word("token tokens authentication", next) && take_next_argument(Secrecy::likely);
    }
    const Secrecy secrecy = secrecy_of(word_);
    if (secrecy == Secrecy::none) return false;
    const bool is_option = word_.starts_with('-');
    if (rest_.starts_with('=')) {
      // In "sh -c 'PGPASSWORD=x psql'" the quotes hold a whole command, and not one argument.
      const string_view enclosed = nearby().substr(0, nearby().find(before_));
      const bool is_alone = is_option || enclosed.find_first_of(" \t\n") == string_view::npos;
      return take_at(rest_.substr(1), is_alone ? before_ : ' ', secrecy);
    }
    if (is_option) return take_next_argument(secrecy);

    // A key of JSON or TOML, a header, or SQL's PASSWORD 'x'.
    const string_view after = without_leading(without_leading(rest_, "\\\"'"), " ");
    if (after.starts_with("::") || after.starts_with("==")) return false;
    if (!after.starts_with(':') && !after.starts_with('=')) {
      const bool is_sql = secrecy == Secrecy::certain && rest_.starts_with(" '");
      return secrecy != Secrecy::possible &&
             take_next_argument(is_sql || is_being_set() ? secrecy : Secrecy::possible);
    }
    const string_view value = without_leading(after.substr(1), " ");
    // "grep 'Cookie:' log" has no value.
    if (is_among(before_, quotes) && rest_.starts_with(':') && value.starts_with(before_))
      return false;
    if (name.ends_with("authorization") || name.ends_with("cookie")) return in_header(value);
    // A part of a case's name ends at the next "/".
    const string_view bare = before_ == '/' ? up_to(value.substr(0, judged_bytes), "/") : value;
    // "Unexpected token: else" and "lex/token:number" hold no secret.
    const bool is_prose = secrecy != Secrecy::certain && std::ranges::all_of(word_, is_letter) &&
                          !is_among(before_, quotes) && after.starts_with(':') &&
                          is_plain_word(bare);
    return !is_prose && take_at(bare, ' ', std::min(secrecy, Secrecy::likely));
  }

  /// As in "aws configure set aws_secret_access_key VALUE", and not in "token expired".
  [[nodiscard]] bool is_being_set() const {
    constexpr string_view gaps = " \0'\""sv;
    string_view earlier{text_.begin(), word_.begin()};
    earlier = earlier.substr(0, earlier.find_last_not_of(gaps) + 1);
    earlier.remove_prefix(earlier.size() - std::min(earlier.size(), judged_bytes));
    return has_word("set SET -L --parameter-list", earlier.substr(earlier.find_last_of(gaps) + 1));
  }

  static bool is_plain_word(string_view text) {
    constexpr std::size_t longest_word = 12;
    const string_view word = shell_word(text.substr(0, judged_bytes));
    return word.size() <= longest_word &&
           std::ranges::none_of(word, [](char byte) { return byte >= '0' && byte <= '9'; });
  }

  /// All of a header's value but a scheme such as "Basic".
  bool in_header(string_view value) {
    value = without_leading(value, "\\\"'");
    const string_view scheme = name_at(value);
    if (has_word("bearer basic token digest negotiate ntlm apikey", lower_case(scheme))) {
      value = without_leading(value.substr(scheme.size()), " ");
    }
    const bool is_bare_argument = !is_among(before_, "\0'\""sv) && !rest_.starts_with(": ");
    return is_bare_argument ? take_at(value, ' ', Secrecy::likely)
                            : take(up_to(value, "\r\n\0\\\"'"sv), Secrecy::likely);
  }

  string_view text_;
  string_view word_;
  /// The byte before the word, and all that follows it.
  char before_ = ' ';
  string_view rest_;
  ProgramPasswords programs_;
  std::vector<string_view> found_;
};

}  // namespace

std::vector<std::string_view> credentials_in(std::string_view text) {
  return CredentialSearch(text).run();
}

}  // namespace weir::host
