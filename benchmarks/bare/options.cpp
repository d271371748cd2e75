#include "options.hpp"

#include <unistd.h>

#include <charconv>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <string_view>

namespace bare {
namespace {

constexpr Seconds longest_run{3600};
constexpr Seconds allowed_overstay{30};

template <typename Number>
Number parse_number(std::string_view name, std::string_view text, Number least, Number most) {
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error == std::errc{} && end == text.end() && value >= least && value <= most) return value;
  throw std::invalid_argument(std::string(name) + " takes a number from " + std::to_string(least) +
                              " to " + std::to_string(most));
}

Options parse_options(int argc, char** argv) {
  Options options;
  for (int index = 1; index < argc; ++index) {
    const std::string_view name = argv[index];
    const auto next_number = [&]<typename Number>(Number least, Number most) {
      return parse_number(name, ++index < argc ? argv[index] : "", least, most);
    };
    if (name == "--size") {
      options.size = next_number(8UL, 1UL << 26);
    } else if (name == "--warmup") {
      options.warmup = Seconds{next_number(0.0, longest_run.count())};
    } else if (name == "--seconds") {
      options.seconds = Seconds{next_number(0.001, longest_run.count())};
    } else if (name == "--client-cpu") {
      options.client_cpu = next_number(0UL, 1023UL);
    } else if (name == "--server-cpu") {
      options.server_cpu = next_number(0UL, 1023UL);
    } else if (name == "--rate") {
      options.rate = next_number(1.0, 1e7);
    } else if (name == "--connections") {
      options.connections = next_number(1UL, 8000UL);
    } else if (name == "--uring") {
      options.uring = true;
    } else if (name == "--offload") {
      options.offload = true;
    } else if (name == "--discard") {
      options.discard = true;
    } else if (name == "--udp") {
      options.udp = true;
    } else {
      throw std::invalid_argument(
          "unknown option " + std::string(name) +
          "; the options are --size BYTES, --warmup SECONDS, --seconds SECONDS, --client-cpu N, "
          "--server-cpu N, --rate PPS, --connections N, --offload, --discard, --udp and --uring");
    }
  }
  return options;
}

}  // namespace

int run_program(int argc, char** argv, void (*program)(const Options&)) {
  try {
    const Options options = parse_options(argc, argv);
    alarm(static_cast<unsigned>((options.warmup + options.seconds + allowed_overstay).count()));
    program(options);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
    return dynamic_cast<const std::invalid_argument*>(&error) != nullptr ? 2 : 3;
  }
}

}  // namespace bare
