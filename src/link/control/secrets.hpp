/// Tokens, their proofs, and the keys of a run's lanes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "link/transports/transport.hpp"

namespace weir::link::control {

/// 128 random bits, in hexadecimal: a token, a nonce or a cookie.
std::string make_secret();

/// Shows that one knows `token` without giving it away. It is good for this nonce only.
std::string prove(std::string_view token, std::string_view nonce);
/// Takes the same time wherever the difference lies.
bool proof_holds(std::string_view proof, std::string_view token, std::string_view nonce);

std::vector<LaneKey> lane_keys(std::string_view cookie, std::size_t lanes);

}  // namespace weir::link::control
