/// What is counted of a pipeline. Streaming threads write it, and the sampler reads it.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <vector>

#include <weir/clock.hpp>
#include <weir/histogram.hpp>

#include "queue.hpp"

namespace weir::gstreamer {

/// The state of the whole pipeline.
struct PlayState {
  /// Time passes while it starts up and while it plays, but not while it is paused.
  std::atomic<bool> is_timed = true;
  std::atomic<bool> is_playing = false;
};

struct ElementTimes {
  Seconds working{}, starved{}, blocked{};
  /// Parts of `working`.
  Seconds cpu{}, run_queue{};
  /// The part of `starved` spent waiting for a buffer's time to come.
  Seconds on_the_clock{};
};

/// An element that is neither a bin nor a queue.
struct ElementStage {
  std::shared_ptr<const PlayState> state;
  std::size_t index = 0;
  std::string name;
  bool is_sink = false;
  /// A source that waits for a device, the clock or the application.
  bool is_live = false;
  /// Threads that push into it wait there for its other inputs.
  bool joins = false;
  /// Other elements push into it.
  std::atomic<bool> is_fed = false;
  /// It pushes from a thread of its own.
  std::atomic<bool> drives = false;

  /// Guards the rest.
  std::mutex mutex;
  ElementTimes times;
  std::uint64_t items = 0;
  /// Since the last sample, and in nanoseconds since the start.
  std::vector<Seconds> latest_item_times;
  Histogram item_times;
  /// The element that drives the thread that runs it.
  std::string driver;
  bool has_many_drivers = false;
};

/// A direct call from one stage to the next, or one or more queues in a row.
struct TracedChannel {
  /// The element graph's lock guards these.
  std::optional<std::size_t> from, to;
  std::vector<std::shared_ptr<QueueElement>> queues;

  std::atomic<std::uint64_t> pushes = 0, pops = 0, bytes = 0;
  std::atomic<bool> has_ended = false;
  /// In nanoseconds: the media that has passed, and the furthest time stamp.
  std::atomic<GstClockTime> media = 0, position = GST_CLOCK_TIME_NONE;
};

/// A pad, and the element that it calls. An end that is a queue has no stage.
struct PadLink {
  std::shared_ptr<ElementStage> caller, callee;
  /// A pull calls upstream.
  bool is_pull = false;
  /// Where a buffer counts as pushed and as popped; null between two queues.
  std::shared_ptr<TracedChannel> entered, left;
  /// The pad's element or, in a multiqueue, its way through.
  std::string driver;
  /// The callee, if it can wait for the clock.
  std::unique_ptr<WeakRef> syncing;
};

}  // namespace weir::gstreamer
