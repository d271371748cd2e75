/// Tells credentials from ordinary text, by the names that they go by and by their look.
#pragma once

#include <string_view>
#include <vector>

namespace weir::host {

/// Parts of `text`, in order. It may be a shell's text, prose, or arguments with a NUL around each.
std::vector<std::string_view> credentials_in(std::string_view text);

/// What the name of an option, a variable, a header or a key says of its value.
enum class Secrecy {
  none,
  /// "key", "session": as often an ordinary setting, so the value must look random too.
  possible,
  /// "token", "api-key": a secret, unless it is a small number or a switch.
  likely,
  /// "password": however short it is.
  certain,
};

/// A quick test, which every word of every run meets and few pass.
bool may_name_a_secret(std::string_view name);
Secrecy secrecy_of(std::string_view name);
bool is_credential(Secrecy secrecy, std::string_view value);

/// Whether it begins as the tokens of a well-known service do, and is as long.
bool has_token_shape(std::string_view word);
/// Whether it is a jumble of small letters, capitals and digits, as password generators make.
bool looks_generated(std::string_view word);

/// What stands for a credential begins with this.
inline constexpr std::string_view redacted = "REDACTED";

}  // namespace weir::host
