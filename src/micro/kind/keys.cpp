#include "micro/kind/keys.hpp"

namespace weir::micro {
namespace {

constexpr std::string_view count_ending = "_per_iteration";
constexpr std::string_view spread_ending = "_spread_percent";

}  // namespace

std::string count_key(std::string_view stem) { return std::string{stem}.append(count_ending); }
std::string spread_key(std::string_view stem) { return std::string{stem}.append(spread_ending); }

std::optional<std::string_view> stem_of(std::string_view key) {
  if (!key.ends_with(count_ending)) return std::nullopt;
  return key.substr(0, key.size() - count_ending.size());
}

UsualCount::UsualCount(MetricSet& metrics, std::vector<const UsualCount*>& all,
                       std::string_view key_stem, Noun words)
    : stem(key_stem),
      noun(words),
      each(metrics, count_key(stem)),
      spread(metrics, spread_key(stem)) {
  all.push_back(this);
}

const MicroKind& micro_kind() {
  static const MicroKind keys;
  return keys;
}

Run micro_run(std::string name) {
  return {.kind = std::string{micro_kind().name}, .name = std::move(name)};
}

bool is_count(std::string_view key) {
  return stem_of(key) || key == micro_kind().instructions_per_cycle.name;
}

bool is_own_counter(std::string_view key) {
  return micro_kind().metrics.find(key) == nullptr && !stem_of(key) &&
         !key.ends_with(spread_ending);
}

std::string user_key(std::string_view name) { return std::string{"user_"}.append(name); }

// A shared host can move a core's clock by a quarter, and one process can be off by a fifth more.
double noise_of_one_run(const Run& run) {
  constexpr double of_several_processes = 1.35;
  constexpr double of_one_process = 1.5;
  return micro_kind().processes.of(run) > 1U ? of_several_processes : of_one_process;
}

bool is_skipped(const Run& run) {
  return micro_kind().google.skipped.in(micro_kind().google_benchmark.of(run));
}

}  // namespace weir::micro
