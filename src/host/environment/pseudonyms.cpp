#include "host/environment/pseudonyms.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "core/lower_case.hpp"

namespace weir::host {
namespace {

constexpr std::size_t longest_dns_name = 255;

bool is_word_part(char letter) {
  const auto byte = static_cast<unsigned char>(letter);
  return byte >= 0x80 || std::isalnum(byte) != 0;
}

/// In `form`, "#" is a hexadecimal digit.
bool has_form(std::string_view text, std::string_view form) {
  return std::ranges::equal(text, form, [](unsigned char letter, unsigned char wanted) {
    return wanted == '#' ? std::isxdigit(letter) != 0 : letter == wanted;
  });
}

bool is_address(const std::string& text) {
  in6_addr parsed{};
  // "::" alone is mostly C++.
  if (text.size() > 2 && (inet_pton(AF_INET, text.c_str(), &parsed) == 1 ||
                          inet_pton(AF_INET6, text.c_str(), &parsed) == 1)) {
    return true;
  }
  for (const std::string_view form : {"##:##:##:##:##:##", "##-##-##-##-##-##",
                                      "####:####:####:####", "########-####-####-####-############",
                                      "enx############", "wlx############", "wwx############"}) {
    if (has_form(text, form)) return true;
  }
  return false;
}

bool is_user_part(char letter) {
  return is_word_part(letter) || letter == '_' || letter == '-' || letter == '.';
}

/// Not with a size, a version or an image's digest, which may follow an "@" too.
bool begins_with_host(std::string_view text) {
  if (text.empty() || text.starts_with("sha256:")) return false;
  return std::isalpha(static_cast<unsigned char>(text[0])) != 0 ||
         is_address(std::string{text.substr(0, text.find_first_not_of("0123456789."))});
}

bool announces_user(std::string_view before) {
  constexpr std::size_t longest_sign = 16;
  const std::string end =
      lower_case(before.substr(std::max(before.size(), longest_sign) - longest_sign));
  const auto ends_so = [&](std::string_view sign) { return end.ends_with(sign); };
  // These letters mean other things to other programs.
  for (const auto& [program, option] : {std::pair{"psql", " -U "},
                                        {"pg_", " -U "},
                                        {"pgbench", " -U "},
                                        {"ssh", " -l "},
                                        {"mysql", " -u "},
                                        {"sudo", " -u "}}) {
    if (before.ends_with(option) &&
        before.substr(before.find_last_of("|;&\n") + 1).find(program) != std::string_view::npos) {
      return true;
    }
  }
  return before.ends_with("/Users/") ||
         std::ranges::any_of(
             std::array{"/home/", "--user ", "--username ", "user=", "username=", "/user:", " ~"},
             ends_so);
}

}  // namespace

void Pseudonyms::add_host(std::string_view name) {
  const std::string full = lower_case(name);
  if (full.empty() || is_address(full) || hosts_.contains(full)) return;
  const std::string stand_in = "host-" + std::to_string(++host_count_);
  hosts_[full] = stand_in;
  longest_name_ = std::max(longest_name_, std::min(full.size(), longest_dns_name));
  // Not the "127" of "127.1", which resolvers take for an address.
  if (std::isalpha(static_cast<unsigned char>(full[0])) != 0) {
    hosts_.try_emplace(full.substr(0, full.find('.')), stand_in);
  }
}

void Pseudonyms::add_user(std::string_view name, std::string_view home) {
  const std::string user = lower_case(name);
  // A number is a count or an id, and "user-1" is a stand-in already.
  if (user.empty() || (user[0] >= '0' && user[0] <= '9') || user.starts_with("user-")) return;
  const std::string fresh = "user-" + std::to_string(users_.size() + 1);
  const std::string& stand_in = users_.try_emplace(user, fresh).first->second;
  home = home.substr(0, home.find_last_not_of('/') + 1);
  for (const std::string& folder : {"/home/" + user, lower_case(home)}) {
    // A service may have all of /tmp for its home.
    if (folder != "/root" && folder.find('/', 1) == std::string::npos) continue;
    homes_.try_emplace(folder, "/home/" + stand_in);
    longest_name_ = std::max(longest_name_, std::min(folder.size(), longest_dns_name));
  }
}

void Pseudonyms::add_users_in(std::string_view text) {
  for (auto begin = text.begin(); begin != text.end();) {
    const auto end = std::find_if_not(begin, text.end(), is_user_part);
    const std::string_view word{begin, end};
    const std::string_view before{text.begin(), begin};
    const std::string_view after{end, text.end()};
    const bool is_login =
        after.starts_with('@') && begins_with_host(after.substr(1)) && !before.ends_with(':');
    const bool is_in_url = before.ends_with("://") && after.starts_with(":REDACTED");
    if (!word.starts_with("REDACTED") && !word.starts_with('-') &&
        (is_login || is_in_url || announces_user(before))) {
      add_user(word.substr(0, word.find_last_not_of('.') + 1));
    }
    if (before.ends_with('@') && before.size() > 1 && is_user_part(*(begin - 2)) &&
        begins_with_host({begin, text.end()})) {
      add_host(word.substr(0, word.find_last_not_of('.') + 1));
    }
    begin = end == text.end() ? end : end + 1;
  }
}

std::pair<std::string, std::size_t> Pseudonyms::match(std::string_view text, bool hosts_too) {
  const std::size_t size = std::max<std::size_t>(INET6_ADDRSTRLEN, longest_name_);
  for (std::string word = lower_case(text.substr(0, size)); !word.empty(); word.pop_back()) {
    if (word.size() < text.size() && is_word_part(text[word.size()])) continue;
    if (const auto host = hosts_.find(word); hosts_too && host != hosts_.end()) {
      return {host->second, word.size()};
    }
    if (const auto home = homes_.find(word); home != homes_.end()) {
      if (word.size() < text.size() && text[word.size()] == '-') continue;
      return {home->second, word.size()};
    }
    // Every machine has a root, and "user" is a word of Weir's own notes.
    if (const auto user = users_.find(word);
        hosts_too && user != users_.end() && word != "root" && word != "user") {
      return {user->second, word.size()};
    }
    if (is_address(word)) {
      const std::string fresh = "address-" + std::to_string(addresses_.size() + 1);
      return {addresses_.try_emplace(word, fresh).first->second, word.size()};
    }
  }
  return {};
}

std::string Pseudonyms::replace(std::string_view text, bool hosts_too) {
  std::string result;
  for (std::size_t at = 0; at < text.size();) {
    const bool begins_word = at == 0 || !is_word_part(text[at - 1]);
    const auto [stand_in, size] =
        begins_word ? match(text.substr(at), hosts_too) : std::pair<std::string, std::size_t>{};
    result += size > 0 ? std::string_view{stand_in} : text.substr(at, 1);
    at += std::max<std::size_t>(size, 1);
  }
  return result;
}

}  // namespace weir::host
