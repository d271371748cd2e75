#include "sweep/spelling.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "core/lower_case.hpp"

namespace weir::sweep {
namespace {

/// What other tools call Weir's options.
constexpr std::array<std::pair<std::string_view, std::string_view>, 4> synonyms{
    {{"cores", "cpus"},
     {"server-cores", "server-cpus"},
     {"duration", "seconds"},
     {"time", "seconds"}}};

/// The fewest letters to add, drop, change, or swap with the next.
std::size_t distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> last = row;
  for (std::size_t down = 1; down <= from.size(); ++down) {
    const std::vector<std::size_t> before_last = std::exchange(last, row);
    row[0] = down;
    for (std::size_t at = 1; at <= to.size(); ++at) {
      const std::size_t change = from[down - 1] == to[at - 1] ? 0 : 1;
      row[at] = std::min({last[at] + 1, row[at - 1] + 1, last[at - 1] + change});
      if (down > 1 && at > 1 && from[down - 1] == to[at - 2] && from[down - 2] == to[at - 1]) {
        row[at] = std::min(row[at], before_last[at - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string canonical(std::string_view key) {
  std::string plain = lower_case(key);
  std::ranges::replace(plain, '_', '-');
  return plain;
}

std::string option_key(std::string_view name) {
  return canonical(name.substr(name.find_first_not_of('-')));
}

std::string suggest(std::string_view typed, const std::vector<std::string>& known,
                    std::string_view otherwise) {
  const std::string plain = canonical(typed.substr(0, 64));
  const std::string* best = nullptr;
  std::size_t least = std::max<std::size_t>(plain.size() / 3, 1) + 1;
  for (const std::string& candidate : known) {
    const std::string other = canonical(candidate.substr(0, 64));
    std::size_t far = distance(plain, other);
    // "rtt_p99" for "rtt_p99_ns", and "gbps" for "tx_gbps".
    if (other.starts_with(plain + '-') || other.ends_with('-' + plain)) far = 1;
    if (std::ranges::count(synonyms, decltype(synonyms)::value_type{plain, other}) > 0) far = 0;
    if (far < least) {
      least = far;
      best = &candidate;
    }
  }
  return best != nullptr ? "; did you mean \"" + *best + "\"?" : std::string{otherwise};
}

std::string_view as_clause(std::string_view message) {
  return message.ends_with('.') ? message.substr(0, message.size() - 1) : message;
}

}  // namespace weir::sweep
