/// The arguments that all link commands share.
#pragma once

#include <weir/link.hpp>

#include "cli/command.hpp"

namespace weir::cli {

void declare_link_arguments(Arguments& arguments, LinkOptions& options);

/// --token-file, with WEIR_TOKEN as its default. A token is never an argument, where `ps` would
/// show it.
void declare_token(Arguments& arguments, std::string& token);

std::uint16_t parse_port(const std::string& text);

}  // namespace weir::cli
