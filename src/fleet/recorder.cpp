#include "fleet/recorder.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/text.hpp"
#include "fleet/verdict/verdict.hpp"
#include "report/model/quantity.hpp"
#include "saving/destination.hpp"
#include "saving/earlier.hpp"

namespace weir::fleet {
namespace {

/// All pairs of 64 hosts. A whole run takes 15 KB, and an abridged one 130 bytes.
constexpr std::size_t most_whole_runs = 4096;
/// A histogram takes 100 KB.
constexpr std::size_t most_runs_with_histograms = 1024;

/// A launcher gives a job that it ends about a second. A larger document stays as its rounds left
/// it.
constexpr std::size_t most_runs_in_haste = 100'000;

/// Room is kept for the checks, since a table of a million rows would double to take one more.
constexpr std::size_t runs_for_each_check = 8;

/// Of a core, for a thread that waits for its replies without sleeping.
constexpr double spinning_percent = 80;

Run first_summary(const FleetSetup& setup, const std::vector<FleetHost>& hosts,
                  host::Pseudonyms& names) {
  const FleetKind& keys = fleet_kind();
  Run summary{.kind = std::string{keys.name},
              .name = std::string{keys.pattern.word(setup.pattern)},
              .notes = setup.notes,
              .process_id = getpid()};
  keys.pattern.set(summary, setup.pattern);
  keys.measure.set(summary, setup.kind);
  if (!setup.command.empty()) shared_details().command.set(summary, setup.command);
  if (setup.anonymous) {
    for (const FleetHost& one : hosts) names.add_host(one.name);
    for (const FleetHost& one : hosts) names.add_host(Node{one.environment}["host_name"].string());
    host::anonymise(names, summary);
  }
  const auto shown = [&](const std::string& text, bool is_a_host) {
    return !setup.anonymous ? text
           : is_a_host      ? names.without_hosts(text)
                            : names.without_addresses(text);
  };
  List described;
  for (const FleetHost& one : hosts) {
    Fields facts;
    keys.host.name.set(facts, shown(one.name, true));
    if (!one.interface.empty()) keys.host.interface_name.set(facts, shown(one.interface, false));
    for (const auto& [key, value] : facts_of(one.environment, one.interface)) facts[key] = value;
    described.emplace_back(std::move(facts));
  }
  keys.differences.set(summary, differences_among(described));
  keys.hosts.set(summary, std::move(described));
  setup.placement.store_in(summary);
  keys.abridged.set(summary, setup.planned_runs > most_whole_runs);
  return summary;
}

/// The parameters that differ from one pair to the next.
bool is_of_one_pair(std::string_view key) {
  const link::LinkKind& keys = link::link_keys();
  const std::initializer_list<std::string_view> own{keys.host,
                                                    keys.client_interface,
                                                    keys.client.device,
                                                    keys.cpus,
                                                    keys.mtu,
                                                    keys.direction,
                                                    keys.client.numa_node,
                                                    keys.client.gid_index,
                                                    keys.client.ib_port,
                                                    keys.client.other_ports,
                                                    keys.same_port,
                                                    keys.client.gpu};
  return std::ranges::find(own, key) != own.end() || key.starts_with(link::server_prefix);
}

std::string_view without_direction(std::string_view name) {
  return name.substr(0, std::min(name.rfind(":forward"), name.rfind(":reverse")));
}

bool differ(Node one, Node other) {
  // A rate is worked out from the size, so its last digits vary with that.
  constexpr double rounding = 1e-9;
  const auto first = one.number();
  const auto second = other.number();
  if (first && second) return std::abs(*first - *second) > rounding * std::abs(*first);
  return first != second || one.boolean() != other.boolean() || one.string() != other.string();
}

/// A pair's name and parameters, without those that are its own by nature, such as its address.
Run settings_of(const Run& pair) {
  Run settings{.name = std::string{without_direction(pair.name)}};
  for (const auto& [key, value] : pair.parameters) {
    if (!is_of_one_pair(key)) settings.parameters[key] = value;
  }
  return settings;
}

/// Takes out of the summary's name and parameters whatever this pair had otherwise, as the default
/// size is on a path with another MTU. Returns whether there was any.
bool keep_shared_settings(Run& summary, const Run& pair) {
  const auto is_shared = [&](const Fields::Entry& entry) {
    const Value* own = pair.parameters.find(entry.first);
    return own == nullptr || !differ(Node{entry.second}, Node{*own});
  };
  if (std::ranges::all_of(summary.parameters, is_shared)) return false;
  Fields shared;
  for (const Fields::Entry& entry : summary.parameters) {
    if (is_shared(entry)) shared[entry.first] = entry.second;
  }
  summary.parameters = std::move(shared);

  const std::vector<std::string_view> own = split(without_direction(pair.name), "/");
  std::vector<std::string_view> parts = split(summary.name, "/");
  const std::string_view pattern = parts.front();
  std::erase_if(parts, [&](std::string_view part) {
    return part != pattern && std::ranges::find(own, part) == own.end();
  });
  summary.name = fmt::format("{}", fmt::join(parts, "/"));
  return true;
}

}  // namespace

FleetRecorder::FleetRecorder(FleetSetup given, const std::vector<FleetHost>& hosts)
    : setup_(std::move(given)),
      is_abridged_(setup_.planned_runs > most_whole_runs),
      result_{hosts.empty() ? Fields{} : hosts.front().environment,
              {first_summary(setup_, hosts, names_)}},
      table_(summary()),
      lines_(table_) {
  table_.reserve(setup_.planned_runs + setup_.planned_runs / runs_for_each_check);
  if (setup_.anonymous) {
    Result bare{std::move(result_.environment)};
    host::anonymise(names_, bare);
    result_.environment = std::move(bare.environment);
  }
  save_rounds();
}

/// The settings are known only once a pair has been measured, with its defaults.
void FleetRecorder::adopt_settings(const Run& run) {
  Run settings = settings_of(run);
  if (const auto cpu = link::latency_kind().sender_cpu_percent.of(run);
      cpu && table_.is_latency()) {
    fleet_kind().ends_sleep.set(settings, *cpu < spinning_percent);
  }
  if (setup_.anonymous) host::anonymise(names_, settings);
  summary().name += '/' + settings.name;
  for (const auto& [key, value] : settings.parameters) summary().parameters[key] = value;
  has_settings_ = true;
  on_disk_.reset();
}

void FleetRecorder::keep_whole(const PairPlace& place, Run run) {
  if (setup_.planned_runs > most_runs_with_histograms && table_.is_latency()) {
    run.samples = {};
    run.distributions = {};
  }
  if (setup_.anonymous) host::anonymise(names_, run);
  run.kind = setup_.kind;
  run.name = table_.name_of(place);
  fleet_kind().pair.set(run, place.stored());
  result_.runs.push_back(std::move(run));
}

/// Writes the document so far, with a summary that says that it is unfinished.
void FleetRecorder::start_document() {
  Result so_far = result_;
  Run& first = so_far.runs.front();
  fleet_kind().unfinished.set(first, true);
  invalidate(first, fmt::format("The job did not finish, or has not yet: it plans {}.",
                                report::counted(setup_.planned_rounds, "round")));
  if (is_abridged_) table_.fold_into(first);
  on_disk_.emplace(setup_.file, so_far);
}

void FleetRecorder::save_rounds() {
  if (setup_.file.empty() || !report::is_replaceable(setup_.file)) return;
  if (on_disk_) {
    std::string text;
    for (std::size_t at = saved_; at < table_.rows().size(); ++at) {
      is_abridged_ ? lines_.append(text, table_.rows()[at])
                   : append_run(text, result_.runs[at + 1]);
    }
    on_disk_->append(std::move(text));
  } else {
    start_document();
  }
  saved_ = table_.rows().size();
}

const verdict::CellScores& FleetRecorder::updated_scores() {
  if (!scores_) scores_.emplace(table_, conditions_of(summary()));
  scores_->update();
  return *scores_;
}

/// A disk that is full must not end the measurement.
void FleetRecorder::try_to(const std::function<void()>& save) {
  try {
    save();
    save_error_.clear();
  } catch (const MeasureError& error) {
    save_error_ = error.what();
  }
}

void FleetRecorder::add(HostPair pair, const Run& run) {
  const PairPlace place{static_cast<std::uint32_t>(pair.sender),
                        static_cast<std::uint32_t>(pair.receiver), round_, pass_};
  std::string note;
  if (run.status != Status::valid) note = run.notes.empty() ? "No reason was given." : run.notes[0];
  if (setup_.anonymous) note = names_.without_hosts(note);
  table_.add(place, run.status, note, run.metrics.values());
  if (run.status != Status::failed) {
    if (!has_settings_) adopt_settings(run);
    if (keep_shared_settings(summary(), run)) on_disk_.reset();
  }
  if (const Distribution* round_trips =
          run.distributions.find(link::latency_kind().rtt.samples_key);
      round_trips != nullptr && pass_ == 0) {
    round_trips_.add(*round_trips);
  }
  if (!is_abridged_) keep_whole(place, run);
}

void FleetRecorder::end_round() {
  ++round_;
  try_to([&] { save_rounds(); });
}

std::vector<HostPair> FleetRecorder::suspects() {
  const verdict::CellScores& scores = updated_scores();
  return verdict::plan_checks(scores, verdict::confirm_suspects(scores), ++pass_);
}

Result FleetRecorder::finish(std::string_view stop_reason) {
  conclude(summary(), updated_scores());
  round_trips_.put_into(summary());
  if (!stop_reason.empty()) {
    const std::string reason = fmt::format(
        "Cut short after {} of its {}: {}.", fleet_kind().rounds.of(summary()).value_or(0),
        report::counted(setup_.planned_rounds, "round"), stop_reason);
    invalidate(summary(), setup_.anonymous ? names_.without_hosts(reason) : reason);
  }
  shared_details().cut_short.set(summary(), !stop_reason.empty());
  if (is_abridged_) table_.fold_into(summary());
  scores_.reset();
  const bool leaves_document = !stop_reason.empty() && on_disk_ && save_error_.empty() &&
                               saved_ == table_.rows().size() && saved_ > most_runs_in_haste;
  const bool was_ours = on_disk_.has_value();
  on_disk_.reset();
  const auto write_to = [&](const std::filesystem::path& file) {
    report::write_pieces(file,
                         [&](const report::Sink& write) { write_fleet_document(result_, write); });
  };
  if (!setup_.file.empty() && !leaves_document) {
    try_to([&] {
      if (was_ours && saving::EarlierFile{setup_.file}.is_foreign())
        saving::save_beside(setup_.file, write_to);
      write_to(setup_.file);
    });
  }
  if (setup_.write_document) write_fleet_document(result_, setup_.write_document);
  return std::move(result_);
}

}  // namespace weir::fleet
