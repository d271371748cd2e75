/// What runs of every kind on a link have in common: their settings, and the checks on them.
#pragma once

#include "link/analysis/totals.hpp"
#include "link/kind/keys.hpp"

namespace weir::link {

/// A run with its name, parameters and the notes that follow from how it was set up. If its window
/// never began it has failed, and is complete.
Run begin_run(const LinkKind& kind, const Record& record, std::size_t flow,
              const FlowTotals& totals);

/// What to try, for a run that has its parameters.
std::string nothing_arrived_note(const Run& run);

/// What a packet takes of an Ethernet link, if the run has a `frame_size`.
std::optional<double> wire_bits(const Run& run);

/// Adds the interval of a throughput run's received rate, from that rate in equal slices.
void add_rate_interval(Run& run, const std::vector<double>& samples);

/// What limited a run, in a word and in a sentence or two.
struct LinkVerdict {
  LinkLimit limit;
  std::string text;
};

/// As it is stored, if it is.
void copy_metric(const Run& from, const MetricKey& from_key, Run& to, const MetricKey& to_key);
void set_verdict(Run& run, const LinkVerdict& verdict);
void note_sharing(Run& run, bool shared_server);

/// The flow's rate as its user would say it: "1.00 Gbit/s (85.0 kpps)".
std::string describe_rate(const Flow& flow, double messages_per_second);

/// Makes the run invalid if a paced flow sent over 1% too few messages in `seconds`, which is
/// `blame`'s doing. True if it did not.
bool check_rate(Run& run, const Flow& flow, const FlowTotals& totals, Seconds seconds,
                std::string_view blame);
/// Whether a thread of that end stood still for long enough to mislead.
bool has_stalled(const Flow& flow, const EndTotals& end);
/// Makes the run invalid if one did.
void check_stall(Run& run, const Flow& flow, std::string_view name, const EndTotals& end);
/// "server's CPU quota of 0.5 cores", if the kernel paused an end enough to matter; or else empty.
std::string used_up_quota(const Record& record, const Flow& flow, Seconds window);
/// Makes the run invalid for what used_up_quota() gave.
void blame_quota(Run& run, std::string_view quota);
/// Both of those; false if the run is invalid for it.
bool check_quota(Run& run, const Record& record, const Flow& flow, const FlowTotals& totals);
/// Adds what each end's port counted, and makes the run invalid if the flow went round one.
void check_ports(Run& run, const Record& record, const Flow& flow, const FlowTotals& totals);
/// Adds `corrupt_bytes` with --verify, and makes the run invalid if there are any.
void check_payload(Run& run, const Flow& flow, std::uint64_t corrupt_bytes);
/// Makes the run invalid if it was stopped early. Call it last: its note must come first.
void check_complete(Run& run, const Record& record, const FlowTotals& totals);

}  // namespace weir::link
