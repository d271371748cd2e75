#include "link/iperf3/flags.hpp"

#include <getopt.h>

#include <cmath>

#include <fmt/format.h>

#include "core/lower_case.hpp"
#include "core/require.hpp"
#include "core/text.hpp"
#include "link/transports/udp_channel.hpp"

namespace weir::link::iperf3 {
namespace {

constexpr const char* server_group = "Server";
constexpr const char* client_group = "Client";
constexpr std::uint64_t usual_udp_rate = 1 << 20;
constexpr std::uint64_t max_milliseconds = max_test_seconds * 1000;

/// What is refused by name: a letter or 0, the long name, and whether it takes a value.
constexpr std::array<std::tuple<char, const char*, int>, 13> unsupported_flags{{
    {0, "sctp", no_argument},
    {0, "nstreams", required_argument},
    {'X', "xbind", required_argument},
    {0, "username", required_argument},
    {0, "rsa-public-key-path", required_argument},
    {0, "rsa-private-key-path", required_argument},
    {0, "authorized-users-path", required_argument},
    {0, "time-skew-threshold", required_argument},
    {0, "use-pkcs1-padding", no_argument},
    {'F', "file", required_argument},
    {'L', "flowlabel", required_argument},
    {0, "repeating-payload", no_argument},
    {'d', "debug", optional_argument},
}};

/// Earlier names that iperf3 still takes.
constexpr std::array<std::pair<const char*, std::string_view>, 2> other_names{
    {{"bandwidth", "--bitrate"}, {"linux-congestion", "--congestion"}}};

/// With K, M, G or T in either case, for powers of `step`. What follows that, as in 1Mbps, is
/// ignored.
double scaled(std::string_view text, double step) {
  const std::size_t unit = text.find_first_of("kmgtKMGT");
  const bool has_unit = unit != std::string_view::npos;
  const std::size_t power = has_unit ? std::string_view{"kmgt"}.find(lower_case(text)[unit]) : 0;
  const auto number = parse_number<double>(text.substr(0, unit));
  require(number && *number >= 0, fmt::format("invalid unit value or suffix: '{}'", text));
  return number.value_or(0) * (has_unit ? std::pow(step, static_cast<double>(power + 1)) : 1);
}

std::uint64_t within(double number, std::uint64_t least, std::uint64_t most) {
  require(number >= static_cast<double>(least) && number <= static_cast<double>(most),
          fmt::format("it must be from {} to {}", least, most));
  return static_cast<std::uint64_t>(number);
}

/// As iperf3 does, it drops a fraction, and a unit of seconds.
std::uint64_t whole(std::string_view text, std::uint64_t least, std::uint64_t most) {
  const auto number = parse_number<double>(text.substr(0, text.find_last_not_of('s') + 1));
  require(number.has_value(), fmt::format("\"{}\" is not a number", text));
  return within(std::trunc(number.value_or(0)), least, most);
}

auto whole_from(std::uint64_t least, std::uint64_t most) {
  return [=](const std::string& text) { return whole(text, least, most); };
}

auto size_up_to(std::uint64_t most) {
  return [=](const std::string& text) { return within(scaled(text, 1024), 0, most); };
}

auto milliseconds_from(std::uint64_t least) {
  return [=](const std::string& text) -> Seconds {
    return std::chrono::milliseconds{whole(text, least, max_milliseconds)};
  };
}

std::uint64_t bit_rate(std::string_view text) { return within(scaled(text, 1000), 0, max_count); }

/// Decimal, octal after a 0, or hexadecimal after 0x.
std::optional<std::uint64_t> in_any_base(const std::string& text) {
  if (lower_case(text).starts_with("0x")) return parse_number<std::uint64_t>(text.substr(2), 16);
  return parse_number<std::uint64_t>(text, text.starts_with('0') ? 8 : 10);
}

std::uint64_t tos_byte(const std::string& text) {
  const std::optional<std::uint64_t> number = in_any_base(text);
  require(number && *number <= 255, "it must be from 0 to 255");
  return number.value_or(0);
}

std::uint64_t tos_of_dscp(const std::string& text) {
  for (const auto& [name, tos] : {std::pair{"lowdelay", 0x10U}, std::pair{"throughput", 0x08U},
                                  std::pair{"reliability", 0x04U}, std::pair{"va", 0xB0U}}) {
    if (lower_case(text) == name) return tos;
  }
  const std::optional<std::uint64_t> number = in_any_base(text);
  return parse_dscp(number ? std::to_string(*number) : text) << 2;
}

Seconds report_interval(std::string_view text) {
  const double seconds = parse_number<double>(text).value_or(-1);
  require(seconds == 0 || (seconds >= 0.1 && seconds <= 60), "it must be 0, or from 0.1 to 60");
  return Seconds{seconds};
}

/// What stands before the first `mark`, and what follows it.
std::pair<std::string, std::optional<std::string>> parted(const std::string& text, char mark) {
  const std::size_t at = text.find(mark);
  if (at == std::string::npos) return {text, std::nullopt};
  return {text.substr(0, at), text.substr(at + 1)};
}

/// Takes the device off "HOST%DEVICE". A link-local address keeps its own.
std::string without_device(const std::string& text, std::string& device) {
  const auto [host, name] = parted(not_empty(text), '%');
  if (!name || lower_case(host).starts_with("fe80:")) return text;
  device = *name;
  return host;
}

std::array<int, 3> keepalive(const std::string& text) {
  std::array<int, 3> numbers{};
  std::string rest = text;
  for (int& number : numbers) {
    const auto [part, more] = parted(rest, '/');
    if (!part.empty()) number = static_cast<int>(whole(part, 0, INT16_MAX));
    rest = more.value_or("");
  }
  return numbers;
}

/// Its value follows an "=", if it has one.
bool has_optional_value(const DeclaredOption& option) {
  return option.name() == "--timestamps" || option.name() == "--cntl-ka";
}

void declare_output(Arguments& arguments, Invocation& all) {
  OutputStyle& style = all.front.style;
  arguments.group("Output");
  arguments.option("-f,--format", "UNIT", "Rates in k, m, g or t bits, or in K, M, G or T bytes",
                   [&style](const std::string& text) {
                     require(text.find_first_of("kmgtKMGT") == 0, "it must be one of kmgtKMGT");
                     style.unit = text.front();
                   });
  arguments.parsed("-i,--interval", "SECONDS", "Between reports (1); 0 for one in all",
                   style.interval, report_interval);
  arguments.flag("-V,--verbose", "Tell more", style.verbose);
  arguments.flag("-J,--json", "Print one JSON document", style.json);
  arguments.flag("--json-stream", "Print a line of JSON for each event",
                 [&style] { style.json = style.json_lines = true; });
  arguments.flag("--json-stream-full-output", "Print the document after those lines",
                 style.lines_and_document);
  arguments.text("--logfile", "FILE", "Append the output to a file", all.log_file);
  arguments.flag("--forceflush", "Changes nothing: every line is written at once", [] {});
  arguments.option(
      "--timestamps", "FORMAT", "Begin each line with the time; a FORMAT follows an =",
      [&style](const std::string& text) { style.timestamps = text.empty() ? "%c " : text; });
  arguments.flag("-v,--version", "Print the version", all.wants_version);
}

void declare_either(Arguments& arguments, Invocation& all) {
  arguments.group("Either end");
  arguments.flag("-s,--server", "Be the server", all.is_server);
  arguments.option(
      "-c,--client", "HOST", "Be a client of that server",
      [&all](const std::string& text) { all.host = without_device(text, all.device); });
  arguments.parsed("-p,--port", "PORT", "The server's port (5201)", all.port,
                   [](const std::string& text) {
                     return static_cast<std::uint16_t>(whole(text, 1, UINT16_MAX));
                   });
  arguments.option("-B,--bind", "ADDRESS", "The local address", [&all](const std::string& text) {
    all.bind = without_device(text, all.device);
  });
  arguments.flag("-4,--version4", "Use IPv4 only", [&all] { all.ip_version = IpVersion::v4; });
  arguments.flag("-6,--version6", "Use IPv6 only", [&all] { all.ip_version = IpVersion::v6; });
  arguments.option("-A,--affinity", "N", "This end's core; with N,M the server's too",
                   [&all](const std::string& text) {
                     const auto [own, server] = parted(text, ',');
                     all.front.cpu = whole(own, 0, max_cpu_number);
                     if (server) all.settings.server_cpu = whole(*server, 0, max_cpu_number);
                   });
  arguments.text("-I,--pidfile", "FILE", "Write the process id there", all.pid_file);
  arguments.flag("-m,--mptcp", "Use Multipath TCP", all.settings.mptcp);
  arguments.parsed("--rcv-timeout", "MS", "Give up when no data comes for so long (120000)",
                   all.receive_timeout, milliseconds_from(100));
  arguments.parsed("--snd-timeout", "MS", "Give up when TCP's data stays unacknowledged so long",
                   all.front.connections.send_timeout, milliseconds_from(0));
  arguments.parsed("--cntl-ka", "TIMES", "Keep the control connection alive: =IDLE/GAP/COUNT",
                   all.front.connections.keepalive, keepalive);
}

void declare_server(Arguments& arguments, Invocation& all) {
  const auto seconds_from = [](std::uint64_t least) {
    return [least](const std::string& text) {
      const std::uint64_t seconds = whole(text, least, max_test_seconds);
      return seconds > 0 ? std::optional{Seconds{seconds}} : std::nullopt;
    };
  };
  arguments.group(server_group);
  arguments.flag("-D,--daemon", "Run in the background", all.is_daemon);
  arguments.flag("-1,--one-off", "End after one test", all.is_one_off);
  arguments.parsed("--idle-timeout", "SECONDS", "With -1, end if no client comes for so long",
                   all.idle_timeout, seconds_from(1));
  arguments.parsed("--server-max-duration", "SECONDS", "Refuse longer tests",
                   all.front.longest_test, seconds_from(0));
  arguments.option("--server-bitrate-limit", "RATE",
                   "For a test, as a mean over 5 s or RATE/SECONDS",
                   [&front = all.front](const std::string& text) {
                     const auto [rate, span] = parted(text, '/');
                     if (bit_rate(rate) > 0)
                       front.total_rate = {static_cast<double>(bit_rate(rate))};
                     if (span) front.rate_span = std::max(report_interval(*span), Seconds{0.1});
                   });
  arguments.parsed("--max-clients", "N",
                   "Tests at once (256); iperf3 has no such flag, and takes 1", all.max_clients,
                   whole_from(1, max_count));
}

void declare_traffic(Arguments& arguments, Invocation& all) {
  TestSettings& test = all.settings;
  arguments.flag("-u,--udp", "Use UDP", test.udp);
  arguments.option("-b,--bitrate", "RATE",
                   "For each stream, or RATE/BURST (UDP: 1M); 0 for no limit",
                   [&all](const std::string& text) {
                     const auto [rate, burst] = parted(text, '/');
                     all.has_rate = true;
                     all.settings.rate = bit_rate(rate);
                     if (burst) all.settings.burst = whole(*burst, 1, max_blocks_in_burst);
                   });
  arguments.option("-t,--time", "SECONDS", "How long to send (10); 0 for until interrupted",
                   [&all](const std::string& text) {
                     all.has_time = true;
                     all.settings.seconds = whole(text, 0, max_test_seconds);
                   });
  arguments.parsed("-n,--bytes", "BYTES", "Or so many bytes", test.bytes, size_up_to(max_count));
  arguments.parsed("-k,--blockcount", "N", "Or so many blocks", test.blocks, size_up_to(max_count));
  arguments.parsed("-l,--length", "BYTES", "Of a block (TCP: 128K; UDP: TCP's MSS)",
                   test.block_size, size_up_to(max_block));
  arguments.parsed("-P,--parallel", "N", "Streams (1)", test.streams, whole_from(1, max_streams));
  arguments.flag("-R,--reverse", "The server sends", test.reverse);
  arguments.flag("--bidir", "Both ends send", test.bidirectional);
  arguments.parsed("-O,--omit", "SECONDS", "Traffic first, left out of the summary", test.omit,
                   whole_from(0, max_omit_seconds));
  arguments.text("-T,--title", "TEXT", "Begin each line with it", test.title);
  arguments.text("--extra-data", "TEXT", "Put it in the JSON of both ends", test.extra_data);
  arguments.flag("--get-server-output", "Print the server's output too", test.wants_output);
}

void declare_sockets(Arguments& arguments, Invocation& all) {
  TestSettings& test = all.settings;
  arguments.parsed("-w,--window", "BYTES", "Socket buffers, at both ends", test.window,
                   size_up_to(max_window));
  arguments.text("-C,--congestion", "NAME", "TCP's congestion control", test.congestion);
  arguments.parsed("-M,--set-mss", "BYTES", "The largest TCP segment", test.mss,
                   whole_from(0, max_mss));
  arguments.flag("-N,--no-delay", "Turn Nagle's algorithm off", test.no_delay);
  arguments.parsed("-S,--tos", "N", "The type of service: 0 to 255", test.tos, tos_byte);
  arguments.parsed("--dscp", "CLASS", "Or the DSCP: 0 to 63, or a name", test.tos, tos_of_dscp);
  arguments.flag("-Z,--zerocopy", "The TCP sender does not copy the payload", test.zero_copy);
  arguments.flag("--skip-rx-copy", "The TCP receiver does not copy it", test.skip_copy);
  arguments.flag("--gsro", "UDP segmentation and receive offload", test.offload);
  arguments.parsed("--fq-rate", "RATE", "The kernel paces each stream", test.kernel_rate, bit_rate);
  arguments.flag("--no-fq-socket-pacing", "It does not", [&test] { test.kernel_rate = 0; });
  arguments.parsed("--pacing-timer", "US", "For an older server's pacing (1000)", test.pacing_timer,
                   size_up_to(INT32_MAX));
  arguments.flag("--dont-fragment", "Set that bit in UDP over IPv4", test.dont_fragment);
  arguments.flag("--udp-counters-64bit", "Count datagrams in 64 bits", test.long_counters);
  arguments.text("--bind-dev", "NAME", "The interface to send through", all.device);
  arguments.parsed("--cport", "PORT", "The local port of the first stream", all.first_port,
                   whole_from(1, UINT16_MAX));
  arguments.parsed("--connect-timeout", "MS", "For the control connection", all.connect_timeout,
                   milliseconds_from(1));
}

/// The tables for getopt_long(), which gives each flag as its place in `longs`, from first_code.
struct OptionTables {
  static constexpr int first_code = 256;

  explicit OptionTables(const Arguments& arguments) {
    for (const DeclaredOption& one : arguments.options()) {
      const int value = has_optional_value(one) ? optional_argument
                        : one.takes_value       ? required_argument
                                                : no_argument;
      add(one.names.size() > 1 ? one.names.front()[1] : '\0', &one.name()[2], value, &one);
    }
    for (const auto& [name, usual] : other_names) {
      add(0, name, required_argument, arguments.find(usual));
    }
    for (const auto& [letter, name, value] : unsupported_flags) add(letter, name, value, nullptr);
    longs.emplace_back();
  }

  void add(char letter, const char* name, int value, const DeclaredOption* meaning) {
    longs.push_back({name, value, nullptr, first_code + static_cast<int>(longs.size())});
    letters += letter;
    meanings.push_back(meaning);
    if (letter != 0) shorts.append(1, letter).append(value == required_argument ? ":" : "");
  }

  [[nodiscard]] std::size_t place_of(int code) const {
    return code >= first_code ? static_cast<std::size_t>(code - first_code)
                              : letters.find(static_cast<char>(code));
  }

  std::vector<option> longs;
  /// The colon makes a missing value ':', and an unknown flag '?'.
  std::string shorts = ":";
  std::string letters;
  /// Null for what is not supported.
  std::vector<const DeclaredOption*> meanings;
};

/// Gives the options that were set. As in iperf3, words that are no option are passed over.
std::vector<const DeclaredOption*> set_flags(const Arguments& arguments,
                                             std::span<const std::string> given) {
  const OptionTables tables(arguments);
  std::vector<std::string> words{"iperf3"};
  words.insert(words.end(), given.begin(), given.end());
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  const auto count = static_cast<int>(pointers.size());
  pointers.push_back(nullptr);
  std::vector<const DeclaredOption*> set;
  optind = 0;
  for (int code = 0; (code = getopt_long(count, pointers.data(), tables.shorts.c_str(),
                                         tables.longs.data(), nullptr)) != -1;) {
    if (code == '?' || code == ':') {
      const bool is_letter = optopt != 0 && optopt < OptionTables::first_code;
      throw InputError(fmt::format("{} {}",
                                   is_letter ? std::string{'-', static_cast<char>(optopt)}
                                             : pointers[static_cast<std::size_t>(optind - 1)],
                                   code == ':' ? "needs a value" : "is no flag of iperf3's"));
    }
    const std::size_t place = tables.place_of(code);
    const std::string name = std::string{"--"} + tables.longs[place].name;
    const char letter = tables.letters[place];
    const std::string named = letter != 0 ? fmt::format("-{}, {}", letter, name) : name;
    require(tables.meanings[place] != nullptr, named + " is not supported by weir iperf3");
    try {
      set.emplace_back(tables.meanings[place])->set(optarg != nullptr ? optarg : "");
    } catch (const InputError& error) {
      throw InputError(named + ": " + error.what());
    }
  }
  return set;
}

void complete_settings(Invocation& all) {
  TestSettings& test = all.settings;
  require(!test.reverse || !test.bidirectional, "cannot be both reverse and bidirectional");
  require((all.has_time ? 1 : 0) + (test.bytes > 0 ? 1 : 0) + (test.blocks > 0 ? 1 : 0) <= 1,
          "only one test end condition (-t, -n, -k) may be specified");
  require(!test.udp || test.block_size == 0 ||
              (test.block_size >= sizeof(MessageHeader) && test.block_size <= max_udp_payload),
          "-l, --length: with UDP it must be from 16 to 65507");
  require(all.first_port + test.lanes() - 1 <= UINT16_MAX, "--cport leaves too few ports");
  require(!all.receive_timeout || all.is_server || test.reverse || test.bidirectional,
          "--rcv-timeout is for an end that receives");
  if (test.is_counted()) test.seconds = 0;
  if (test.udp && !all.has_rate) test.rate = usual_udp_rate;
  if (!test.udp && test.block_size == 0) test.block_size = usual_tcp_block;
  test.offload = test.offload && test.udp;
}

}  // namespace

void declare_flags(Arguments& arguments, Invocation& invocation) {
  declare_either(arguments, invocation);
  declare_server(arguments, invocation);
  arguments.group(client_group);
  declare_traffic(arguments, invocation);
  declare_sockets(arguments, invocation);
  declare_output(arguments, invocation);
}

Invocation read_flags(std::span<const std::string> words) {
  Invocation all;
  Arguments arguments;
  declare_flags(arguments, all);
  const std::vector<const DeclaredOption*> set = set_flags(arguments, words);
  if (all.wants_version) return all;
  require(!all.is_server || !all.host, "cannot be both server and client");
  require(all.is_server || all.host, "must either be a client (-c) or server (-s)");
  for (const DeclaredOption* option : set) {
    require(option->group != (all.is_server ? client_group : server_group),
            fmt::format("{} is {} only", option->name(), all.is_server ? "client" : "server"));
  }
  require(!all.is_server || (all.device.empty() && !all.settings.server_cpu),
          "a device after -B, and a second core after -A, are client only");
  complete_settings(all);
  return all;
}

}  // namespace weir::link::iperf3
