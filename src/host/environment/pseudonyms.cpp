#include "host/environment/pseudonyms.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <cctype>

#include "core/lower_case.hpp"

namespace weir::host {
namespace {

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

}  // namespace

void Pseudonyms::add_host(std::string_view name) {
  const std::string full = lower_case(name);
  if (full.empty() || is_address(full) || hosts_.contains(full)) return;
  const std::string stand_in = "host-" + std::to_string(++host_count_);
  hosts_[full] = stand_in;
  // No name in the DNS is longer.
  longest_host_ = std::max(longest_host_, std::min<std::size_t>(full.size(), 255));
  // Not the "127" of "127.1", which resolvers take for an address.
  if (std::isalpha(static_cast<unsigned char>(full[0])) != 0) {
    hosts_.try_emplace(full.substr(0, full.find('.')), stand_in);
  }
}

std::pair<std::string, std::size_t> Pseudonyms::match(std::string_view text, bool hosts_too) {
  const std::size_t size = std::max<std::size_t>(INET6_ADDRSTRLEN, longest_host_);
  for (std::string word = lower_case(text.substr(0, size)); !word.empty(); word.pop_back()) {
    if (word.size() < text.size() && is_word_part(text[word.size()])) continue;
    if (const auto host = hosts_.find(word); hosts_too && host != hosts_.end()) {
      return {host->second, word.size()};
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
