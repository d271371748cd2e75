/// The steps from a window to its graph, in the order in which they are taken.
///
/// A wake-up is not always a dependence, nor does every dependence show as one. Each step after the
/// first mends one way in which a plain replay of the wake-ups would mislead.
#pragma once

#include "watch/analysis/graph.hpp"

namespace weir::watch {

/// Runs, waits and delays, just as they were.
void lay_out_spans(Graph& graph, const Recording& recording, Mixes& mixes);

/// Marks what is done under a lock that others want. A lock sets no order: unless two jobs keep
/// waiting for each other on it, a wait is put down to the holder's work, and ties nothing.
void settle_locks(Graph& graph, const Mixes& mixes);

/// A thread that runs by itself for long, and stops just as another is done, was polling for that.
void find_followers(Graph& graph, const Mixes& mixes);

/// Gives a cause to the waits that show none: spins, and all that /proc shows.
void settle_blind_waits(Graph& graph, Mixes& mixes);

/// At a barrier or a join only the last to arrive wakes anyone, but all are waited for.
void add_meetings(Graph& graph);

/// Finds the thread that ends the window, and frees the end from threads that have no part in it.
/// `hint` is the serial number of one that is known to matter.
void choose_ending(Graph& graph, const Mixes& mixes, std::optional<std::uint64_t> hint);

/// Turns the times that spans wait for into places.
void link_spans(Graph& graph);

/// For the passes. What the other thread did during `wait`, or the one that it waited for in turn,
/// as spans of the waiter's.
void charge_wait(const Span& wait, const Graph& graph, const Mixes& mixes, Spans& into);
/// Waiting for a core counts.
bool is_at_work(const Span& span, const Mixes& mixes);
/// The time for which a thread works: on a core, ready for one, or in a wait of its own.
Nanos work_between(const Spans& spans, Nanos from, Nanos to, const Mixes& mixes);
/// Makes one dependent span of that time, which takes as much of a core as those spans did.
void replace_with_wait(Spans& spans, Span wait);

}  // namespace weir::watch
