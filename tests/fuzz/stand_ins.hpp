/// The fuzzers' own netlink and resolver, so that no input reaches the kernel's or a name server.
#pragma once

#include <string>

namespace weir::fuzz {

/// What each netlink request is answered with, before the message that ends an answer.
extern std::string netlink_answer;

}  // namespace weir::fuzz
