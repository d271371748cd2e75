// Runs the experiments of a diagnosis, each as an ordinary measurement.

#include <weir/diagnosis.hpp>

#include <unistd.h>

#include <fmt/format.h>

#include "core/require.hpp"
#include "link/diagnosis/doses.hpp"
#include "link/diagnosis/logbook.hpp"
#include "link/diagnosis/readings.hpp"
#include "link/diagnosis/signs.hpp"
#include "link/kind/keys.hpp"
#include "link/session/black_hole.hpp"
#include "link/session/planning.hpp"

namespace weir {
namespace link::diagnosis {
namespace {

constexpr Seconds idle_time{0.3};
constexpr MessageRate idle_requests{50};
/// Two in each slice of the time line, and 2% of a link of 1 Mbit/s.
constexpr MessageRate requests_under_load{20};
constexpr BitRate least_cap{100e3};
/// A load has reached its cap from this share of it, since a slice's ends cut messages off.
constexpr double share_of_cap = 0.95;
constexpr Seconds shortest_load{0.5};
constexpr Seconds longest_load{60};

/// What all experiments share. The ends sleep between messages, so that their CPU time is TCP's.
LinkOptions shared_options(const DiagnosisOptions& options) {
  return {.host = options.host,
          .port = options.port,
          .token = options.token,
          .bind = options.bind,
          .ip_version = options.ip_version,
          .warmup = Seconds{},
          .congestion = options.congestion.empty() ? "cubic" : options.congestion,
          .spin = false};
}

bool has_arrived(const Run& run) { return throughput_kind().received.bytes.of(run) > 0; }

std::optional<Seconds> outage_in(const Run& run) {
  const std::vector<Node> outages = throughput_kind().outages.of(run);
  if (outages.empty()) return std::nullopt;
  return Seconds{throughput_kind().outage.seconds.in(outages.front()).value_or(0)};
}

bool has_bbr(Node environment) {
  const Node sysctls = environment["network"]["sysctls"];
  return sysctls["net.ipv4.tcp_congestion_control"].text().starts_with("bbr");
}

/// Why a run failed or was cut short, without its own words for that.
std::string why_it_ended(const Run& run) {
  const auto cut = std::ranges::find_if(
      run.notes, [](const std::string& note) { return note.starts_with("Cut short"); });
  const std::string reason =
      cut != run.notes.end() ? cut->substr(cut->find(": ") + 2) : run.notes.front();
  return reason.substr(0, reason.find_last_not_of('.') + 1);
}

class Inquiry {
 public:
  Inquiry(DiagnosisOptions options, const Watch& watch)
      : options_(std::move(options)), watch_(watch), shared_(shared_options(options_)) {}

  Result conduct() {
    const Instant began = Clock::get().now();
    Result result = survey();
    learn_of_ends(result.environment);
    describe_path(result.runs.front());
    try {
      experiment();
    } catch (const InputError& error) {
      // The server refused a load, as it may by its limits.
      if (!evidence_.forward.one_stream) throw;
      cut_short(error.what());
    } catch (const MeasureError& error) {
      cut_short(is_interrupted() ? "it was interrupted" : error.what());
    }
    diagnosis_kind().seconds.set(run_, Clock::get().seconds(Clock::get().now() - began));
    logbook_.write(run_, evidence_);
    result.runs = {std::move(run_)};
    return result;
  }

 private:
  [[nodiscard]] bool is_interrupted() const {
    return watch_.interrupt != nullptr && *watch_.interrupt;
  }

  void cut_short(std::string_view reason) {
    shared_details().cut_short.set(run_, true);
    invalidate(run_, fmt::format("Cut short, so other faults may have gone unseen: {}.", reason));
  }

  void announce(const Experiment& experiment) const {
    if (is_interrupted()) throw MeasureError("interrupted before anything was measured");
    const Fields stored = experiment.stored();
    if (watch_.on_step) watch_.on_step(experiment_name(stored));
  }

  void note_once(std::string note) {
    if (std::ranges::count(run_.notes, note) == 0) run_.notes.push_back(std::move(note));
  }

  /// Throws unless the runs are evidence. One that is only invalid is: it may have fallen short of
  /// a cap, or stalled for a moment, and no finding rests on one figure.
  void accept(const Result& result) {
    for (const Run& run : result.runs) {
      if (run.status == Status::failed || shared_details().cut_short.of(run)) {
        throw MeasureError(why_it_ended(run));
      }
      if (link_keys().shared_server.of(run)) {
        note_once("It shared the server with another client, whose run may have affected it.");
      }
    }
    // TCP alone also stands still for a timeout, but then the requests beside it go on.
    if (std::ranges::all_of(result.runs,
                            [](const Run& run) { return outage_in(run).has_value(); })) {
      throw MeasureError("nothing arrived for " +
                         to_string(outage_in(result.runs.front()).value_or(Seconds{})));
    }
  }

  /// The idle path, with a congestion control that both ends allow and with packets that fit.
  Result survey() {
    announce({});
    for (;;) {
      try {
        return measure_idle();
      } catch (const MtuError& hole) {
        if (std::exchange(evidence_.black_hole, hole.direction)) throw;
        shared_.mss = hole.mss;
      } catch (const InputError&) {
        // Linux allows Reno to every user.
        if (!options_.congestion.empty() || std::exchange(shared_.congestion, "reno") == "reno")
          throw;
      }
    }
  }

  Result measure_idle() {
    LatencyOptions options{shared_};
    options.seconds = idle_time;
    options.rate = idle_requests;
    Result result = measure_latency(options, {.interrupt = watch_.interrupt});
    accept(result);
    const std::optional<double> median = latency_kind().rtt.p50.of(result.runs.front());
    if (!median) throw MeasureError("no reply came from the server");
    evidence_.idle_round_trip = Nanoseconds{*median};
    least_round_trip_ =
        Nanoseconds{latency_kind().rtt.min.of(result.runs.front()).value_or(*median)};
    logbook_.add({}, result.runs);
    return result;
  }

  void learn_of_ends(Node client) {
    const Node server = client["server"];
    evidence_.forward.sender_has_bbr = has_bbr(client);
    evidence_.reverse.sender_has_bbr = has_bbr(server);
    const std::optional<BitRate> allowed = max_rate_in(server);
    if (!allowed || (options_.rate && options_.rate->per_second <= allowed->per_second)) return;
    options_.rate = allowed;
    cap_name_ = "the server's --max-rate";
    note_once(fmt::format("The loads kept to {} of {}.", cap_name_, to_string(*allowed)));
  }

  void describe_path(const Run& idle) {
    const LinkKind& theirs = link_keys();
    evidence_.mtu = theirs.mtu.of(idle).value_or(0);
    evidence_.ipv6 = theirs.ip_version.of(idle) == 6;
    evidence_.client_interface = theirs.client_interface.of(idle).string();
    evidence_.server_interface = theirs.server_interface.of(idle).string();
    load_time_ = options_.seconds.value_or(load_time(evidence_.idle_round_trip));

    const DiagnosisKind& keys = diagnosis_kind();
    keys.host.set(run_, options_.host);
    keys.ip_version.set(run_, evidence_.ipv6 ? 6 : 4);
    if (!evidence_.client_interface.empty())
      keys.client_interface.set(run_, evidence_.client_interface);
    keys.congestion.set(run_, shared_.congestion);
    if (options_.rate) keys.cap.set(run_, options_.rate->per_second);
    keys.load_seconds.set(run_, load_time_.count());
    if (const Seconds needed = time_to_fill(evidence_.idle_round_trip); load_time_ < needed) {
      note_once(
          fmt::format("Loads of {} may not fill this path, and can miss a fault that shows "
                      "only when it is full; --seconds {:.0f} would.",
                      to_string(load_time_), std::ceil(needed.count())));
    }
  }

  void experiment() {
    for (const Direction direction : each_way) {
      WaySeen& way = evidence_.way(direction);
      way.one_stream = load(direction, 1).front();
      if (needs_more_streams(*way.one_stream))
        way.many_streams = load(direction, many_streams).front();
      if (way.fastest().restraint == Restraint::asked_rate) {
        note_once(fmt::format("The path carried all of {} {}, so a fault above that goes unseen.",
                              cap_name_, direction_phrase(direction)));
      }
    }
    probe();
    const std::vector<LoadSeen> duplex = load(Direction::both, duplex_streams);
    evidence_.forward.duplex = duplex.front();
    evidence_.reverse.duplex = duplex.back();
  }

  /// What each loaded direction showed.
  std::vector<LoadSeen> load(Direction direction, std::uint64_t streams) {
    const Experiment experiment{Stimulus::load, "tcp", direction, streams};
    announce(experiment);
    LatencyOptions options{shared_};
    options.seconds = direction == Direction::both && !options_.seconds
                          ? duplex_time(evidence_.idle_round_trip)
                          : load_time_;
    options.rate = requests_under_load;
    options.direction = direction;
    options.load = options_.rate ? Rate{*options_.rate} : MaxRate{};
    options.load_streams = streams;
    options.load_runs = true;
    // A burst overflows a short queue before any request has met it, and that looks like a policer.
    options.spread_segments = true;
    const Result result = measure_latency(options, {.interrupt = watch_.interrupt});
    accept(result);
    std::vector<LoadSeen> seen;
    for (const Run& run : std::span{result.runs}.subspan(1)) {
      seen.push_back(read_load(run, result.runs.front(), least_round_trip_));
      // An end that stalled early spoils the run's own verdict, but not its second half.
      if (options_.rate &&
          seen.back().rate.per_second >= share_of_cap * options_.rate->per_second) {
        seen.back().restraint = Restraint::asked_rate;
      }
    }
    logbook_.add(experiment, result.runs, seen.size() == 1 ? &seen.front() : nullptr);
    return seen;
  }

  [[nodiscard]] PacedDose dose_for(Direction direction) const {
    const double carried = evidence_.way(direction).fastest().rate.per_second;
    const double cap = options_.rate.value_or(BitRate{INFINITY}).per_second;
    return paced_dose({std::min(carried, cap)}, evidence_.segment_payload());
  }

  /// Both ways at once, unless the slower one's dose would tell much less of the other.
  void probe() {
    const PacedDose forward = dose_for(Direction::forward);
    const PacedDose reverse = dose_for(Direction::reverse);
    const auto [weak, strong] = std::minmax(forward, reverse, [](const auto& a, const auto& b) {
      return a.bits_per_second() < b.bits_per_second();
    });
    if (4 * weak.packets() >= strong.packets()) return probe(Direction::both, weak);
    probe(Direction::forward, forward);
    probe(Direction::reverse, reverse);
  }

  void probe(Direction direction, const PacedDose& dose) {
    if (dose.packets() < static_cast<double>(dose.burst)) return;
    Experiment experiment{Stimulus::paced, "udp", direction};
    announce(experiment);
    std::optional<Result> result = passes_udp_ ? try_udp(direction, dose) : std::nullopt;
    if (!result) {
      passes_udp_ = false;
      experiment.transport = "tcp";
      result = measure_throughput(paced_options(direction, dose), {.interrupt = watch_.interrupt});
    }
    accept(*result);
    if (!passes_udp_)
      note_once("No UDP passed, so TCP stood in for it, and reordering counts as loss.");
    for (const Run& run : result->runs) {
      evidence_.way(link_keys().direction.of(run).value_or(direction)).paced = read_paced(run);
    }
    logbook_.add(experiment, result->runs);
  }

  [[nodiscard]] LinkOptions paced_options(Direction direction, const PacedDose& dose) const {
    LinkOptions options = shared_;
    options.direction = direction;
    options.size = dose.size;
    options.rate = dose.rate;
    options.burst = dose.burst;
    options.seconds = dose.seconds;
    return options;
  }

  /// Nothing if it does not pass. A failure of any other kind will recur on TCP.
  [[nodiscard]] std::optional<Result> try_udp(Direction direction, const PacedDose& dose) const {
    LinkOptions options = paced_options(direction, dose);
    options.transport = "udp";
    options.congestion.clear();
    options.offload = false;
    try {
      Result result = measure_throughput(options, {.interrupt = watch_.interrupt});
      if (std::ranges::all_of(result.runs, has_arrived)) return result;
    } catch (const MeasureError&) {
      // No greeting came through.
    }
    if (is_interrupted()) throw MeasureError("it was interrupted");
    return std::nullopt;
  }

  DiagnosisOptions options_;
  std::string_view cap_name_ = "--rate";
  const Watch& watch_;
  LinkOptions shared_;
  /// Queues are measured from this, since waits for a core can be in the median.
  Seconds least_round_trip_{};
  Seconds load_time_{};
  bool passes_udp_ = true;
  Evidence evidence_;
  Logbook logbook_;
  Run run_{.kind = std::string{diagnosis_kind().name}, .name = "diagnosis", .process_id = getpid()};
};

}  // namespace
}  // namespace link::diagnosis

Seconds check_diagnosis(const DiagnosisOptions& options) {
  using namespace link::diagnosis;
  require(!options.host.empty(), "name the HOST at the path's far end, where weir serve runs");
  require(!options.rate || options.rate->per_second >= least_cap.per_second,
          "--rate must be at least " + to_string(least_cap));
  const Seconds length = options.seconds.value_or(longest_usual_load);
  require(
      length >= shortest_load && length <= longest_load,
      fmt::format("--seconds must be from {} to {}", shortest_load.count(), longest_load.count()));
  LinkOptions load = shared_options(options);
  if (options.rate) load.rate = *options.rate;
  check_throughput(load);
  return most_loads * length;
}

Result diagnose_link(const DiagnosisOptions& options, const Watch& watch) {
  check_diagnosis(options);
  return link::diagnosis::Inquiry{options, watch}.conduct();
}

}  // namespace weir
