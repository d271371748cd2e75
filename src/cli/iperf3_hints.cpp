#include "cli/iperf3_hints.hpp"

#include <array>

#include <fmt/format.h>

namespace weir::cli {
namespace {

struct Habit {
  std::string_view letter;
  std::string_view word;
  std::string_view instead;
};

constexpr std::array<Habit, 29> habits{{
    {"-s", "--server", "weir serve"},
    {"-c", "--client", "weir throughput HOST"},
    {"-u", "--udp", "--transport udp"},
    {"-b", "--bitrate", "--rate"},
    {"", "--bandwidth", "--rate"},
    {"-t", "--time", "--seconds"},
    {"-k", "--blockcount", "--count"},
    {"", "--bytes", "--count, in messages of --size,"},
    {"-l", "--length", "--size"},
    {"-P", "--parallel", "--streams"},
    {"-R", "", "--reverse"},
    {"", "--bidir", "--bidirectional"},
    {"-w", "--window", "--socket-buffer"},
    {"-C", "", "--congestion"},
    {"-M", "--set-mss", "--mss"},
    {"-m", "", "--mptcp"},
    {"-S", "--tos", "--dscp, at a quarter of the number,"},
    {"-Z", "--zerocopy", "--zero-copy"},
    {"", "--skip-rx-copy", "--discard"},
    {"", "--gsro", "--offload"},
    {"-O", "--omit", "--warmup"},
    {"-J", "", "--json"},
    {"", "--json-stream", "--json with --interval"},
    {"", "--logfile", "--out"},
    {"-B", "", "--bind"},
    {"-A", "--affinity", "--cpus and --server-cpus"},
    {"-N", "--no-delay", "what every paced or latency run does"},
    {"-D", "--daemon", "the systemd unit weir-serve"},
    {"", "--server-bitrate-limit", "weir serve --max-rate"},
}};

}  // namespace

std::string iperf3_hint(std::string_view flag) {
  // A letter's value may follow it at once, as in -P4.
  if (!flag.starts_with("--")) flag = flag.substr(0, 2);
  for (const Habit& habit : habits) {
    if (!flag.empty() && (flag == habit.letter || flag == habit.word)) {
      return fmt::format("; iperf3's {} is {} here", flag, habit.instead);
    }
  }
  return "";
}

InputError with_iperf3_hint(const InputError& error) {
  constexpr std::string_view opening = "unknown flag \"";
  const std::string_view text = error.what();
  const std::size_t closing = text.find('"', opening.size());
  if (!text.starts_with(opening) || closing == std::string_view::npos) return error;
  const std::string hint = iperf3_hint(text.substr(opening.size(), closing - opening.size()));
  return hint.empty() ? error : InputError(std::string{text.substr(0, closing + 1)} + hint);
}

}  // namespace weir::cli
