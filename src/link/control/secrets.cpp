#include "link/control/secrets.hpp"

#include <sodium.h>

#include <cstring>
#include <fstream>

#include <fmt/format.h>

#include "core/descriptor.hpp"
#include "core/text.hpp"

namespace weir {
namespace link::control {
namespace {

using Digest = std::array<unsigned char, crypto_auth_hmacsha256_BYTES>;

void start_sodium() {
  static const int outcome = sodium_init();
  if (outcome < 0) throw MeasureError("cannot start libsodium");
}

Digest hmac(std::string_view key, std::string_view text) {
  const auto bytes = [](std::string_view view) {
    return reinterpret_cast<const unsigned char*>(view.empty() ? "" : view.data());
  };
  start_sodium();
  crypto_auth_hmacsha256_state state;
  crypto_auth_hmacsha256_init(&state, bytes(key), key.size());
  crypto_auth_hmacsha256_update(&state, bytes(text), text.size());
  Digest digest;
  crypto_auth_hmacsha256_final(&state, digest.data());
  return digest;
}

std::string hex(std::span<const unsigned char> bytes) {
  std::string text(2 * bytes.size(), '0');
  sodium_bin2hex(text.data(), text.size() + 1, bytes.data(), bytes.size());
  return text;
}

}  // namespace

std::string make_secret() {
  start_sodium();
  std::array<unsigned char, 16> bytes;
  randombytes_buf(bytes.data(), bytes.size());
  return hex(bytes);
}

std::string prove(std::string_view token, std::string_view nonce) {
  return hex(hmac(token, fmt::format("weir proof {}", nonce)));
}

bool proof_holds(std::string_view proof, std::string_view token, std::string_view nonce) {
  const std::string expected = prove(token, nonce);
  return proof.size() == expected.size() &&
         sodium_memcmp(proof.data(), expected.data(), expected.size()) == 0;
}

std::vector<LaneKey> lane_keys(std::string_view cookie, std::size_t lanes) {
  std::vector<LaneKey> keys(lanes);
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    const Digest digest = hmac(cookie, fmt::format("weir lane {}", lane));
    LaneKey& key = keys[lane];
    std::memcpy(key.cookie.data(), digest.data(), key.cookie.size());
    // The opposite of the cookie's first bytes, so that a greeting is never taken for data.
    std::memcpy(&key.tag, digest.data(), sizeof key.tag);
    key.tag = ~key.tag;
  }
  return keys;
}

}  // namespace link::control

std::string read_token_file(const std::string& path) {
  constexpr std::size_t max_bytes = 4096;
  const auto refuse = [&](std::string_view why) {
    return InputError(fmt::format("the token file \"{}\" {}", path, why));
  };
  std::ifstream file(path, std::ios::binary);
  std::string text(max_bytes + 1, '\0');
  file.read(text.data(), std::ssize(text));
  if (!file.is_open() || file.bad()) throw refuse(describe_errno("cannot be read"));
  text.resize(static_cast<std::size_t>(file.gcount()));
  if (text.size() > max_bytes) throw refuse("is longer than 4096 bytes");
  if (text.find('\0') != std::string::npos) throw refuse("is not UTF-8 text; save it as UTF-8");

  text = std::string{trimmed(without_bom(text))};
  if (text.empty()) throw refuse("is empty");
  if (text.find_first_of("\r\n") != std::string::npos) throw refuse("has more than one line");
  return text;
}

}  // namespace weir
