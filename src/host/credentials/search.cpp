// One pass over the words of the text. Each rule looks at a word and at what follows it.

#include "host/credentials/search.hpp"

#include <algorithm>
#include <array>

#include "core/lower_case.hpp"
#include "core/text.hpp"

namespace weir::host {
namespace {

using namespace std::string_view_literals;
using std::string_view;

constexpr string_view ends_of_argument = " \t\r\n\0"sv;
constexpr string_view ends_of_value = " \t\r\n\0;|&)<>`"sv;
constexpr string_view quotes = "'\"";
/// A value is judged by its beginning, so that the search takes linear time on any text.
constexpr std::size_t judged_bytes = 512;

/// An option that takes a password only in some programs: elsewhere -p is a port.
struct PasswordOption {
  enum class Form { joined, joined_or_next, user_and_password };

  string_view programs;
  string_view options;
  Form form = Form::joined_or_next;
};

constexpr std::array<PasswordOption, 10> password_options{{
    {"curl", "-u -U -su -sSu -fsSu --user --proxy-user", PasswordOption::Form::user_and_password},
    {"smbclient rpcclient", "-U --user", PasswordOption::Form::user_and_password},
    {"http https", "-a", PasswordOption::Form::user_and_password},
    {"ab", "-A -P", PasswordOption::Form::user_and_password},
    {"mysql mysqldump mysqladmin mysqlslap mysqlimport mariadb mariadb-dump 7z", "-p",
     PasswordOption::Form::joined},
    {"sshpass login mongo mongosh mongodump mongorestore mongoexport mongoimport cqlsh", "-p"},
    {"redis-cli redis-benchmark valkey-cli memtier_benchmark", "-a"},
    {"ldapsearch ldapadd ldapmodify", "-w"},
    {"sqlcmd ipmitool zip unzip mosquitto_pub mosquitto_sub", "-P"},
    {"enc", "-k -K"},
}};

bool is_among(char byte, string_view bytes) { return bytes.find(byte) != string_view::npos; }
bool is_letter(char byte) { return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z'); }
bool is_name_part(char byte) {
  return is_letter(byte) || (byte >= '0' && byte <= '9') || is_among(byte, "_-.");
}

string_view up_to(string_view text, string_view ends) {
  return text.substr(0, text.find_first_of(ends));
}
string_view without_leading(string_view text, string_view bytes) {
  return text.substr(std::min(text.find_first_not_of(bytes), text.size()));
}
/// Past blanks, and line ends that a backslash continues.
string_view next_argument(string_view text) {
  text = without_leading(text, " \t");
  while (text.starts_with("\\\n") || text.starts_with("\\\r\n")) {
    text = without_leading(text.substr(text.find('\n') + 1), " \t");
  }
  return text;
}
string_view name_at(string_view text) {
  return {text.begin(), std::ranges::find_if_not(text, is_name_part)};
}

/// As in ",user=me" and "&page=2".
bool begins_another_setting(string_view text) {
  if (!is_among(text.front(), ",;&")) return false;
  const string_view name = name_at(text.substr(1));
  return !name.empty() && text.substr(1 + name.size()).starts_with('=');
}

/// Of the quote that closes the one which `text` begins with.
std::size_t closing_quote(string_view text) {
  for (std::size_t at = 1; at < text.size() && text[at] != '\0'; ++at) {
    if (text[at] == text.front()) return at;
    if (text[at] == '\\' && text.front() == '"') ++at;
  }
  return string_view::npos;
}

/// The word that a shell would read at the start of `text`, without quotes around all of it.
string_view shell_word(string_view text) {
  // JSON within a shell's double quotes.
  if (text.starts_with("\\\"")) return text.substr(2, text.find("\\\"", 2) - 2);
  const auto ends_at = [&](std::size_t at) {
    return at >= text.size() || is_among(text[at], ends_of_value);
  };
  std::size_t size = 0;
  for (; !ends_at(size) && !begins_another_setting(text.substr(size)); ++size) {
    if (text[size] == '\\' && !text.substr(size).starts_with("\\\"")) {
      ++size;
    } else if (is_among(text[size], quotes)) {
      const std::size_t close = closing_quote(text.substr(size));
      if (size == 0 && close == string_view::npos) return up_to(text.substr(1), "\n\0"sv);
      if (size == 0 && (ends_at(close + 1) || is_among(text[close + 1], ",.}]'\""))) {
        return text.substr(1, close - 1);
      }
      // Then it closes a quote that began before the value.
      if (close == string_view::npos || (size > 0 && ends_at(size + 1))) break;
      size += close;
    }
  }
  return text.substr(0, size);
}

class CredentialSearch {
 public:
  explicit CredentialSearch(string_view text) : text_(text), rest_(text) {}

  std::vector<string_view> run() && {
    while (!(rest_ = next_argument(rest_)).empty()) {
      word_ = name_at(rest_);
      if (word_.empty() && is_among(rest_.front(), "|;&\n")) option_ = nullptr;
      rest_.remove_prefix(std::max<std::size_t>(word_.size(), 1));
      if (word_.empty()) continue;
      before_ = word_.data() == text_.data() ? ' ' : *(word_.data() - 1);
      if (!by_shape() && !in_address() && !by_program()) by_name();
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

  /// The value that `text` begins with. `opener` is the byte before its argument: between NULs or
  /// quotes, a space or a "|" is part of it.
  static string_view value_at(string_view text, char opener) {
    if (opener != '\0' && !is_among(opener, quotes)) return shell_word(text);
    const string_view whole = text.substr(0, text.find(opener));
    for (std::size_t at = 0; at < whole.size(); ++at) {
      if (begins_another_setting(whole.substr(at))) return whole.substr(0, at);
    }
    return whole;
  }

  bool take_at(string_view text, char opener, Secrecy secrecy) {
    return is_credential(secrecy, value_at(text.substr(0, judged_bytes), opener)) &&
           take(value_at(text, opener), secrecy);
  }

  bool take_next_argument(Secrecy secrecy) {
    if (rest_.starts_with('\0')) {
      return !rest_.substr(1).starts_with('-') && take_at(rest_.substr(1), '\0', secrecy);
    }
    const string_view next = next_argument(rest_);
    // In "grep 'Bearer ' log" the quote ends there.
    const bool has_ended = is_among(before_, quotes) && next.starts_with(before_);
    return next.size() < rest_.size() && !next.starts_with('-') && !has_ended &&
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
      return at != string_view::npos && before_ != '/' &&
             !address.substr(at).starts_with("@sha256:") &&
             address.find_first_of(":/(", at) != string_view::npos &&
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
    return colon < at ? take(address.substr(colon + 1, at - colon - 1))
                      : take(address.substr(0, at), Secrecy::possible);
  }

  bool by_program() {
    using enum PasswordOption::Form;
    if (!word_.starts_with('-')) {
      for (const PasswordOption& one : password_options) {
        if (has_word(one.programs, word_)) option_ = &one;
      }
      return false;
    }
    if (option_ == nullptr) return false;
    const bool is_joined = !has_word(option_->options, word_);
    if (is_joined && !has_word(option_->options, word_.substr(0, 2))) return false;
    const PasswordOption::Form form = option_->form;
    const string_view after = is_joined ? string_view{word_.begin() + 2, text_.end()} : rest_;
    const bool is_next = after.starts_with(' ') || after.starts_with('\0');
    if (is_next && form == joined) return false;
    const char opener = is_next ? after.front() : before_;
    const string_view value = value_at(is_next ? next_argument(after.substr(1)) : after, opener);
    if (form == user_and_password) {
      const std::size_t colon = value.find_first_of(":%");
      if (colon == string_view::npos) return false;
      // "TOKEN:" is a user with no password.
      return colon + 1 == value.size() ? take(value.substr(0, colon), Secrecy::possible)
                                       : take(value.substr(colon + 1));
    }
    // In "sshpass -p x ssh -p 22" the second is a port.
    option_ = nullptr;
    return take(value);
  }

  bool by_name() {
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
      // As in "aws configure set aws_secret_access_key VALUE".
      return secrecy != Secrecy::possible &&
             take_next_argument(is_sql ? secrecy : Secrecy::possible);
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
  /// Of the last such program that this command has named.
  const PasswordOption* option_ = nullptr;
  std::vector<string_view> found_;
};

}  // namespace

std::vector<std::string_view> credentials_in(std::string_view text) {
  return CredentialSearch(text).run();
}

}  // namespace weir::host
