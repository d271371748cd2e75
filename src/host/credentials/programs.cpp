#include "host/credentials/programs.hpp"

#include <array>
#include <optional>
#include <unordered_map>

#include "core/lower_case.hpp"
#include "core/text.hpp"
#include "host/credentials/scanning.hpp"
#include "host/credentials/search.hpp"

namespace weir::host {

using std::string_view;

struct PasswordOption {
  enum class Form {
    joined,             ///< -pPASSWORD
    joined_or_next,     ///< Or -p PASSWORD
    next,               ///< Only that, where other options begin with the same letters
    user_and_password,  ///< -u me:PASSWORD
    cookies,            ///< -b NAME=VALUE; anything else is a file
    last,               ///< The command's last argument, if it has the option
    login,              ///< Oracle's me/PASSWORD, with no option
    login_at,           ///< me/PASSWORD@db, for a program whose name may mean anything
  };

  string_view programs;
  string_view options;
  Form form = Form::joined_or_next;
};

namespace {

using PasswordForm = PasswordOption::Form;

/// A program may have several rows. A row that takes a password alone serves once in a command.
constexpr auto password_options = std::to_array<PasswordOption>({
    {"curl", "-u -U -E --user --proxy-user --cert", PasswordForm::user_and_password},
    {"curl", "-b --cookie", PasswordForm::cookies},
    {"ab", "-A -P", PasswordForm::user_and_password},
    {"ab", "-C", PasswordForm::cookies},
    {"http https xh hey oha miniserve", "-a", PasswordForm::user_and_password},
    {"smbclient smbget smbcacls rpcclient net", "-U --user", PasswordForm::user_and_password},
    {"lftp etcdctl", "-u --user", PasswordForm::user_and_password},
    {"mysql mysqldump mysqladmin mysqlslap mysqlimport mysqlcheck mysqlshow mysqlbinlog mysqlpump "
     "mysqlsh mariadb mariadb-dump mariadb-admin mariadb-slap 7z 7za 7zr 7zz rar unrar",
     "-p -hp", PasswordForm::joined},
    {"mysqladmin mariadb-admin nmcli", "password"},
    {"sshpass login mongo mongosh mongodump mongorestore mongoexport mongoimport mongostat cqlsh "
     "cypher-shell beeline hdbsql mydumper myloader twine rdesktop ncftp ncftpget ncftpput unar",
     "-p"},
    {"redis-cli redis-benchmark valkey-cli valkey-benchmark keydb-cli memtier_benchmark",
     "-a --authenticate"},
    {"redis-cli valkey-cli keydb-cli", "auth AUTH", PasswordForm::last},
    {"ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd vsql", "-w"},
    {"sqlcmd bcp tsql osql ipmitool zip unzip mosquitto_pub mosquitto_sub ssh-keygen", "-P"},
    {"ssh-keygen", "-N"},
    {"snmpwalk snmpget snmpset snmpbulkwalk snmpbulkget", "-c"},
    {"snmpwalk snmpget snmpset snmpbulkwalk snmpbulkget", "-A"},
    {"snmpwalk snmpget snmpset snmpbulkwalk snmpbulkget", "-X"},
    {"openssl", "-k -K -hmac", PasswordForm::next},
    {"influx", "-t"},
    {"db2", "using"},
    {"identified IDENTIFIED", "by BY"},
    {"htpasswd", "-b -bc -cb -nb -bn -bB -Bb -nbB -Bbn -nbm -bcB -cbB", PasswordForm::last},
    {"rabbitmqctl", "add_user change_password authenticate_user", PasswordForm::last},
    {"wpa_passphrase", "wpa_passphrase", PasswordForm::last},
    {"sqlplus sqlldr rman expdp impdp dgmgrl", "", PasswordForm::login},
    {"sqlplus rman sql exp imp thin oci connect CONNECT conn", "", PasswordForm::login_at},
});

/// What stands in a command that reads a password from its input.
constexpr std::array<string_view, 8> readers_of_passwords{
    "password-stdin", "token-stdin", "--with-token", "--passphrase-fd",
    "sudo -S",        "passwd",      "kinit",        "cryptsetup"};

/// What follows the option, if `word` is it, begins with it or, as "-sSfu", ends in it.
std::optional<string_view> past_option(const PasswordOption& row, string_view word,
                                       string_view rest) {
  if (has_word(row.options, word)) return rest;
  if (!word.starts_with('-') || row.form == PasswordForm::last || row.form == PasswordForm::next)
    return std::nullopt;
  for (const string_view option : split(row.options)) {
    if (option.starts_with('-') && !option.starts_with("--") && word.starts_with(option)) {
      return string_view{word.begin() + option.size(), rest.end()};
    }
  }
  // Only where the value has a look of its own: "-help" ends in -p too.
  const bool may_cluster =
      row.form == PasswordForm::user_and_password || row.form == PasswordForm::cookies;
  const bool is_cluster = may_cluster && std::ranges::all_of(word.substr(1), is_letter) &&
                          has_word(row.options, std::string{'-', word.back()});
  return is_cluster ? std::optional{rest} : std::nullopt;
}

/// `text` follows an option directly. A part of a value, as of "a=1;b=2", would leave the rest.
string_view argument_in(string_view text, char before) {
  if (text.starts_with('\0')) return up_to(text.substr(1), "\0"sv);
  if (text.starts_with(' ')) return shell_word(next_argument(text));
  return before == '\0' ? up_to(text, "\0"sv) : value_at(text, before);
}

string_view password_of_user(string_view both) {
  const std::size_t mark = both.find_first_of(":%,");
  if (mark == string_view::npos) return {};
  if (mark + 1 < both.size()) return both.substr(mark + 1);
  // "TOKEN:" is a user with no password.
  return is_credential(Secrecy::possible, both.substr(0, mark)) ? both.substr(0, mark) : ""sv;
}

string_view password_of_login(const PasswordOption& row, string_view up_to_user, string_view rest,
                              char before) {
  constexpr string_view key = "userid=";
  const string_view lead = up_to_user.substr(std::max(up_to_user.size(), key.size()) - key.size());
  if (!rest.starts_with('/') || !(is_among(before, " \t\0'\":"sv) || lower_case(lead) == key)) {
    return {};
  }
  const string_view value = value_at(rest.substr(1, judged_bytes), before);
  const std::size_t at = value.rfind('@');
  return at != string_view::npos || row.form == PasswordForm::login ? value.substr(0, at) : ""sv;
}

string_view password_of_option(const PasswordOption& row, string_view text, char before) {
  const bool is_next = text.starts_with(' ') || text.starts_with('\0');
  if (row.form == PasswordForm::last) return last_argument(text);
  if (row.form == PasswordForm::joined && is_next) return {};
  const string_view value = argument_in(text.substr(text.starts_with('=') ? 1 : 0), before);
  if (row.form == PasswordForm::user_and_password) return password_of_user(value);
  return row.form != PasswordForm::cookies || value.find('=') != string_view::npos ? value : ""sv;
}

/// In any program, "-u me -p PASSWORD", unless that could be a port or a list of them.
string_view password_after_user(string_view word, string_view rest) {
  if (!word.starts_with('-') || !has_word("-u -U --user --username", word)) return {};
  const string_view user = argument_in(rest.substr(0, judged_bytes), ' ');
  if (user.empty() || user.starts_with('-')) return {};
  const string_view option = without_leading({user.end(), rest.end()}, " \0'\""sv);
  if (name_at(option) != "-p" && name_at(option) != "-P") return {};
  const string_view value = argument_in(option.substr(2, judged_bytes), ' ');
  const bool is_port = without_leading(up_to(value, "/"), "0123456789:.,-").empty();
  return is_port || value.starts_with('-') ? ""sv : value;
}

/// As in "echo PASSWORD | docker login --password-stdin".
string_view piped_password(string_view word, string_view rest) {
  if (word != "echo" && word != "printf" && word != "yes") return {};
  const string_view value = last_argument(rest);
  if (value.empty()) return {};
  const string_view next = without_leading({value.end(), rest.end()}, " '\"");
  if (!next.starts_with('|')) return {};
  const string_view reader = up_to(next.substr(1, judged_bytes), "|;&\n\0"sv);
  const auto stands_there = [&](string_view sign) { return reader.find(sign) != reader.npos; };
  return std::ranges::any_of(readers_of_passwords, stands_there) ? value : ""sv;
}

}  // namespace

void ProgramPasswords::note_program(string_view word) {
  static const auto by_program = [] {
    std::unordered_map<string_view, std::vector<const PasswordOption*>> rows;
    for (const PasswordOption& row : password_options) {
      for (const string_view program : split(row.programs)) rows[program].push_back(&row);
    }
    return rows;
  }();
  const auto found = by_program.find(word);
  if (found == by_program.end()) return;
  if (options_.empty()) {
    looked_to_ = word.data();
    open_quote_ = ' ';
  }
  for (const PasswordOption* row : found->second) {
    if (std::ranges::count(options_, row) == 0) options_.push_back(row);
  }
}

string_view ProgramPasswords::after(string_view word, char before) {
  using enum PasswordOption::Form;
  note_program(word);
  const string_view rest{word.end(), text_.end()};
  for (const PasswordOption* row : options_) {
    string_view password;
    if (row->form == login || row->form == login_at) {
      password = password_of_login(*row, {text_.begin(), word.begin()}, rest, before);
    } else if (const auto text = past_option(*row, word, rest)) {
      password = password_of_option(*row, *text, before);
    }
    if (password.empty()) continue;
    // In "sshpass -p x ssh -p 22" the second is a port.
    if (row->form == joined_or_next || row->form == login) std::erase(options_, row);
    return password;
  }
  const auto is_own = [](const PasswordOption* row) { return row->form == joined; };
  // MySQL's "-u me -p db" asks for it.
  if (std::ranges::any_of(options_, is_own)) return {};
  const string_view password = password_after_user(word, rest);
  return password.empty() ? piped_password(word, rest) : password;
}

void ProgramPasswords::separate(const char* at) {
  if (options_.empty()) return;
  for (; looked_to_ < at; ++looked_to_) {
    // After a NUL all is within an argument.
    if (*looked_to_ == open_quote_ && open_quote_ != '\0') {
      open_quote_ = ' ';
    } else if (*looked_to_ == '\0' || (open_quote_ == ' ' && is_among(*looked_to_, quotes))) {
      open_quote_ = *looked_to_;
    }
  }
  if (open_quote_ == ' ') options_.clear();
}

}  // namespace weir::host
