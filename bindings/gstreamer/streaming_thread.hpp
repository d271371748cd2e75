/// A streaming thread's time, billed to the element that it is in: each gets its self time.
#pragma once

#include <set>

#include "host/thread_times.hpp"
#include "parts.hpp"

namespace weir::gstreamer {

/// One push, pull, event or query.
struct PadCall {
  const GstPad* pad = nullptr;
  std::shared_ptr<const PadLink> link;
  /// 0 for an event or a query.
  std::uint64_t buffers = 0;
  /// How long the callee will wait for the buffer's time to come, or for the pipeline to play.
  Seconds wait{};
  /// It is the end of the stream.
  bool ends = false;
  Seconds working{};
};

class StreamingThread {
 public:
  StreamingThread();
  StreamingThread(const StreamingThread&) = delete;
  StreamingThread& operator=(const StreamingThread&) = delete;
  ~StreamingThread();

  /// Its own thread calls these.
  void enter(PadCall call);
  /// The innermost call, if that is on this pad.
  [[nodiscard]] const PadCall* call_on(const GstPad* pad) const;
  /// `pulled` buffers came back.
  void leave(std::uint64_t pulled);
  /// Until its next buffer, the thread works for no element.
  void rest();

  /// Bills what is in progress on every thread.
  static void settle_all();
  /// The numbers of the threads that stream.
  static std::set<int> threads();

 private:
  struct Use {
    Seconds cpu{}, run_queue{};
  };

  void settle(bool from_within);
  Use use_of(Seconds span, bool is_in_queue, bool from_within);
  void bill_call(Seconds span, const Use& use);
  void bill_driver(Seconds span, const Use& use);
  void block_callers(Seconds time);
  void finish_items(ElementStage& stage, std::uint64_t count, Seconds working, bool is_timed);

  const Clock& clock_ = Clock::get();
  host::ThreadId thread_ = host::this_thread_id();
  /// The sampler takes it once a sample.
  std::mutex mutex_;
  std::vector<PadCall> calls_;
  /// The outermost call that last carried a buffer. Between calls, the thread is in its caller.
  std::shared_ptr<const PadLink> outermost_;
  Seconds driver_working_{};
  Instant since_ = clock_.now();
  /// The kernel's counts as last read, and the CPU time taken for granted since.
  Use counted_;
  Seconds assumed_cpu_{};
  Seconds early_wait_{};
  /// As the sampler last found it.
  bool is_asleep_ = false;
};

}  // namespace weir::gstreamer
