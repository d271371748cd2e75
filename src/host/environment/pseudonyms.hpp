/// Replaces names and addresses in text, each always with the same stand-in.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include <weir/run.hpp>

namespace weir::host {

class Pseudonyms {
 public:
  /// A host name has no form to know it by, so each must be given. Its first label counts too.
  void add_host(std::string_view name);
  /// The same holds for a user. `home` may be empty.
  void add_user(std::string_view name, std::string_view home = {});
  /// Adds the users that a text names: in "/home/NAME", "NAME@host", "--user NAME" and the like.
  void add_users_in(std::string_view text);

  /// Home folders, IP and MAC addresses, GUIDs, UUIDs, and interface names that are made from a MAC
  /// address.
  std::string without_addresses(std::string_view text) { return replace(text, false); }
  /// The same, and the hosts and users where they stand as whole words, in any letter case.
  std::string without_hosts(std::string_view text) { return replace(text, true); }

 private:
  std::string replace(std::string_view text, bool hosts_too);
  /// The stand-in for the longest name or address that `text` begins with, and that one's length.
  std::pair<std::string, std::size_t> match(std::string_view text, bool hosts_too);

  /// By the name or address in lower case.
  std::map<std::string, std::string> hosts_;
  std::map<std::string, std::string> users_;
  std::map<std::string, std::string> homes_;
  std::map<std::string, std::string> addresses_;
  int host_count_ = 0;
  std::size_t longest_name_ = 0;
};

/// As anonymise() of <weir/environment.hpp>, for a result that comes in parts.
void anonymise(Pseudonyms& names, Result& result);
void anonymise(Pseudonyms& names, Run& run);

}  // namespace weir::host
