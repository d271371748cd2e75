// Preloaded, it makes any program one that takes its user's locale, in C and in C++.

#include <locale>

namespace {

[[gnu::constructor]] void take_users_locale() { std::locale::global(std::locale("")); }

}  // namespace
