#include "link/iperf3/program.hpp"

#include <fcntl.h>

#include <csignal>
#include <fstream>
#include <mutex>
#include <thread>

#include <fmt/format.h>

#include "core/printable.hpp"
#include "core/require.hpp"
#include "host/streams.hpp"
#include "link/analysis/analysis.hpp"
#include "link/analysis/totals.hpp"
#include "link/iperf3/client.hpp"
#include "link/iperf3/flags.hpp"
#include "link/iperf3/test_plan.hpp"
#include "link/kind/keys.hpp"
#include "link/session/client.hpp"

namespace weir::link::iperf3 {
namespace {

/// Enough for the last datagrams to be read, and too short to show in the server's rate.
constexpr Seconds brief_drain{0.005};
/// For UDP, if TCP tells of no MSS that a datagram could have.
constexpr int usual_udp_block = 1460;

/// Stdout, or the --logfile. It keeps the lines of tests that overlap whole.
class Printer {
 public:
  explicit Printer(const std::string& log_file) {
    if (log_file.empty()) return;
    file_ = Descriptor{
        checked(::open(log_file.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666),
                "unable to open log file")};
  }

  void attach(OutputStyle& style) {
    style.print = [this](const std::string& text) { write(STDOUT_FILENO, text); };
    style.complain = [this](const std::string& text) { write(STDERR_FILENO, text); };
  }

  /// Why output was lost, if some was.
  [[nodiscard]] const std::string& failure() const { return failure_; }

 private:
  void write(int usual, const std::string& text) {
    const std::scoped_lock lock(mutex_);
    try {
      write_all(file_ ? file_.get() : usual, text, "cannot write the output");
    } catch (const MeasureError& error) {
      failure_ = error.what();
    }
  }

  Descriptor file_;
  std::mutex mutex_;
  std::string failure_;
};

class PidFile {
 public:
  /// Throws MeasureError if it names a process that runs.
  explicit PidFile(std::string path) : path_(std::move(path)) {
    if (path_.empty()) return;
    if (pid_t other = 0; std::ifstream{path_} >> other && other > 0 && kill(other, 0) == 0) {
      throw MeasureError("another instance of iperf3 appears to be running");
    }
    constexpr std::string_view problem = "unable to write PID file";
    const Descriptor file{
        checked(::open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), problem)};
    write_all(file.get(), std::to_string(getpid()), problem);
  }
  PidFile(const PidFile&) = delete;
  PidFile& operator=(const PidFile&) = delete;
  ~PidFile() {
    if (!path_.empty()) unlink(path_.c_str());
  }

 private:
  std::string path_;
};

ServerRoute route_of(const Invocation& all) {
  ServerRoute route{.port = all.port,
                    .device = all.device,
                    .first_port = all.first_port,
                    .connect_timeout = all.connect_timeout,
                    .connections = all.front.connections};
  int family = family_of(all.ip_version);
  try {
    if (!all.bind.empty()) {
      route.source = host::Address::resolve(all.bind, family).front();
      family = route.source->family();
    }
    route.addresses = host::Address::resolve(all.host.value_or(""), family);
  } catch (const std::runtime_error& error) {
    throw MeasureError(std::string{"unable to connect to server: "} + error.what());
  }
  return route;
}

ClientTest test_of(const Invocation& all) {
  ClientTest test{.route = route_of(all),
                  .host = all.host.value_or(""),
                  .abandons = true,
                  .drain = brief_drain};
  if (all.settings.seconds > 0) test.length = Seconds{all.settings.omit + all.settings.seconds};
  test.patience = all.receive_timeout.value_or(test.patience);
  test.prepare = [&all, longest = test.length.value_or(max_seconds)](Record& record, int mss) {
    TestSettings settings = all.settings;
    if (settings.block_size == 0) {
      const bool fits = std::cmp_greater_equal(mss, sizeof(MessageHeader)) &&
                        std::cmp_less_equal(mss, record.path.largest_datagram());
      settings.block_size = static_cast<std::uint64_t>(fits ? mss : usual_udp_block);
    }
    record.plan = plan_test(settings, {Side::client, longest, all.front.cpu}, record.path);
    return settings;
  };
  return test;
}

/// Advice names the flags that its reader has.
std::string in_iperf3_terms(std::string text) {
  for (const auto& [own, theirs] :
       {std::pair{"--streams", "-P"}, std::pair{"--socket-buffer", "-w"}, std::pair{"--cpus", "-A"},
        std::pair{"--size", "-l"}}) {
    for (std::size_t at = 0; (at = text.find(own, at)) != std::string::npos;) {
      text.replace(at, std::string_view{own}.size(), theirs);
    }
  }
  return text;
}

/// iperf3's blocks can be seconds apart, so a rate that is short by one for each stream was held.
void allow_for_blocks(Record& record, std::size_t index) {
  Flow& flow = record.plan.flows[index];
  const FlowTotals totals = add_up(record, index);
  const double seconds = totals.sender.span.count();
  const double blocks = static_cast<double>(totals.sent.bytes) / static_cast<double>(flow.size);
  if (flow.rate && blocks > 0 && seconds > 0 &&
      blocks + static_cast<double>(flow.streams * flow.burst) >= *flow.rate * seconds) {
    flow.rate = std::min(*flow.rate, blocks / seconds);
  }
}

void add_verdicts(Record& record, Transcript& transcript) {
  const ThroughputKind& keys = throughput_kind();
  for (std::size_t flow = 0; flow < record.plan.flows.size(); ++flow) {
    allow_for_blocks(record, flow);
    const Run run = analyse_throughput(record, flow);
    const std::string suffix = flow > 0 ? "_bidir_reverse" : "";
    const Node found = keys.verdict.of(run);
    Fields verdict = found.fields();
    keys.verdict_text.set(verdict, in_iperf3_terms(std::string{keys.verdict_text.in(found)}));
    transcript.add_own("verdict" + suffix, found.exists() ? Value{std::move(verdict)} : Value{});
    transcript.add_own("status" + suffix, to_string(run.status));
    if (run.status == Status::valid) continue;
    transcript.add_own("reason" + suffix, in_iperf3_terms(run.notes.front()));
  }
}

int run_as_client(const Invocation& all, const std::atomic<bool>& interrupted) {
  Transcript transcript(all.front.style, Side::client, all.settings);
  std::string error;
  try {
    const PidFile pid_file(all.pid_file);
    Record record{.host = all.host.value_or(""), .bound = !all.bind.empty()};
    run_test(test_of(all), {.interrupt = &interrupted}, transcript, record);
    if (record.lost_server) {
      error = record.stop_reason;
    } else if (all.front.style.json) {
      add_verdicts(record, transcript);
    }
  } catch (const std::runtime_error& failure) {
    error = failure.what();
  }
  if (interrupted) {
    transcript.finish("interrupt - the client has terminated");
    return 0;
  }
  transcript.finish(error.empty() || all.front.style.json ? error : "error - " + error);
  return error.empty() ? 0 : 1;
}

/// By default on every address, of both versions if the host has IPv6.
ServerOptions server_options(const Invocation& all) {
  ServerOptions options{.bind = all.bind, .port = all.port, .iperf3 = true};
  if (!all.bind.empty()) {
    options.bind = host::Address::resolve(all.bind, family_of(all.ip_version)).front().text();
  } else if (all.ip_version == IpVersion::v4) {
    options.bind = "0.0.0.0";
  } else {
    const bool has_ipv6 = static_cast<bool>(Descriptor{socket(AF_INET6, SOCK_DGRAM, 0)});
    options.bind = has_ipv6 || all.ip_version == IpVersion::v6 ? "::" : "0.0.0.0";
  }
  options.limits.streams = max_streams;
  options.limits.seconds = Seconds{max_test_seconds + max_omit_seconds};
  options.limits.clients = all.is_one_off ? 1 : all.max_clients;
  options.limits.silence =
      std::max(all.receive_timeout.value_or(options.limits.silence), Seconds{1});
  return options;
}

void announce(const Invocation& all, std::uint64_t test) {
  const OutputStyle& style = all.front.style;
  if (style.json) return;
  style.print(prefixed(style, "",
                       fmt::format("{0:-<59}\nServer listening on {1} (test #{2})\n{0:-<59}\n", "",
                                   all.port, test)));
}

void serve_until_done(const Invocation& all, const std::atomic<bool>& interrupted) {
  std::atomic<std::uint64_t> begun = 0;
  std::atomic<std::uint64_t> ended = 0;
  ServerFront front = all.front;
  front.only_ipv6 = all.ip_version == IpVersion::v6;
  front.on_begin = [&] { ++begun; };
  front.on_end = [&] {
    if (const std::uint64_t count = ++ended; count == begun && !all.is_one_off && !interrupted) {
      announce(all, count + 1);
    }
  };
  ServerOptions options = server_options(all);
  options.iperf3_front = &front;
  std::optional<Server> server;
  try {
    server.emplace(options);
  } catch (const std::runtime_error& error) {
    throw MeasureError(std::string{"unable to start listener for connections: "} + error.what());
  }
  announce(all, 1);
  constexpr Seconds look{0.02};
  for (Seconds idle{}; !interrupted; idle += look) {
    if (all.is_one_off &&
        (ended > 0 || (begun == 0 && idle >= all.idle_timeout.value_or(Seconds::max())))) {
      break;
    }
    std::this_thread::sleep_for(look);
  }
}

int run_as_server(const Invocation& all, const std::atomic<bool>& interrupted) try {
  if (all.is_daemon) checked(daemon(1, 0), "unable to become a daemon");
  const PidFile pid_file(all.pid_file);
  serve_until_done(all, interrupted);
  if (interrupted && !all.front.style.json) {
    all.front.style.complain("iperf3: interrupt - the server has terminated\n");
  }
  return 0;
} catch (const std::runtime_error& error) {
  Transcript{all.front.style, Side::server, {}}.finish(std::string{"error - "} + error.what());
  return 1;
}

}  // namespace

int run_program(std::span<const std::string> words, const std::atomic<bool>& interrupted) try {
  Invocation all = read_flags(words);
  Printer printer(all.log_file);
  printer.attach(all.front.style);
  int status = 0;
  if (all.wants_version) {
    all.front.style.print(version_line() + '\n' + system_line() + '\n');
  } else {
    status = all.is_server ? run_as_server(all, interrupted) : run_as_client(all, interrupted);
  }
  if (!printer.failure().empty()) throw MeasureError(printer.failure());
  return status;
} catch (const InputError& error) {
  host::print_error(
      fmt::format("iperf3: parameter error - {}\n\nUsage: iperf3 [-s|-c host] [options]\n"
                  "Try `iperf3 --help' for more information.\n",
                  printable(error.what())));
  return 1;
} catch (const MeasureError& error) {
  host::print_error("iperf3: error - " + printable(error.what()) + '\n');
  return 1;
}

}  // namespace weir::link::iperf3
