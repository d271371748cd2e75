/// The pipeline probes for C: <weir/pipeline.hpp> has the ideas. It needs C99, and GCC or Clang.
///
///     weir_pipeline* pipeline = weir_pipeline_open("ingest", NULL);
///     weir_channel* blocks = weir_pipeline_channel(pipeline, "blocks", 8);
///
///     // In each thread of a stage:
///     weir_worker* worker = weir_worker_open(weir_pipeline_stage(pipeline, "parse", NULL));
///     weir_port in = weir_worker_input(worker, blocks);
///     for (;;) {
///       weir_wait_begin(in);
///       struct block* block = queue_pop(&queue);
///       weir_wait_end(worker);
///       if (block == NULL) break;
///       weir_popped(in, 1);
///       weir_item_begin(worker);
///       parse(block);
///       weir_item_end(worker, 1);
///     }
///     weir_worker_close(worker);
///
///     return weir_pipeline_close(pipeline);   // once the threads have ended; it reports
///
/// A pipeline keeps its first error, so no result needs testing before the last. What fails gives a
/// null handle, which is ignored; or a worker or port that measures nothing. Text is copied. Any
/// thread may call anything, but a worker is for one thread at a time.
/// docs/pipeline-probes.md has more.
#ifndef WEIR_PIPELINE_H
#define WEIR_PIPELINE_H

#include <stddef.h>
#include <stdint.h>

#include <weir/pipeline_detail.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct weir_pipeline weir_pipeline;
/// These two belong to their pipeline.
typedef struct weir_stage weir_stage;
typedef struct weir_channel weir_channel;
typedef struct weir_helper weir_helper;

/// A worker's end of a channel. It is good until the worker is closed.
typedef struct weir_port {
  weir_worker* worker;
  weir_account* account;
} weir_port;

/// Zero gives the usual in each field. Times are in seconds.
typedef struct weir_pipeline_options {
  double sampling_interval;
  /// Whether to print no report on stderr.
  int silent;
  /// A file that each report replaces: .json, .html, .md or .csv.
  const char* file;
  double report_every;
  /// A stall report is given once a stage has stood still this long, and on this signal.
  double stall_after;
  int stall_signal;
  /// Takes those reports in place of stderr. It runs on a thread of Weir's.
  void (*on_stall)(const char* report, void* data);
  void* on_stall_data;
  /// Only some items are timed in a stage that timing all would slow by over 0.4%, unless this is
  /// negative.
  int sample_busy_stages;
} weir_pipeline_options;

// The pipeline

/// `options` may be null. The macro passes their size, so that a later library can add fields. A
/// binding with its own copy of the struct does the same; the function without a size reads only up
/// to `sample_busy_stages`.
weir_pipeline* weir_pipeline_open(const char* name, const weir_pipeline_options* options);
weir_pipeline* weir_pipeline_open_sized(const char* name, const weir_pipeline_options* options,
                                        size_t size);
#define weir_pipeline_open(...) weir_pipeline_open_sized(__VA_ARGS__, sizeof(weir_pipeline_options))

/// Each is added if its name is new. Stages that take turns on the same threads give the same
/// `pool`, and others null. A `capacity` of 0 is no limit.
weir_stage* weir_pipeline_stage(weir_pipeline* pipeline, const char* name, const char* pool);
weir_channel* weir_pipeline_channel(weir_pipeline* pipeline, const char* name, uint64_t capacity);
/// Your own settings, which are stored with the run.
void weir_pipeline_integer_parameter(weir_pipeline* pipeline, const char* name, int64_t value);
void weir_pipeline_real_parameter(weir_pipeline* pipeline, const char* name, double value);
void weir_pipeline_text_parameter(weir_pipeline* pipeline, const char* name, const char* value);

/// Sends the run so far to the console and the file.
void weir_pipeline_report(weir_pipeline* pipeline);
/// The run so far as a result document; who waits on whom. Give each to free(). Null on an error.
char* weir_pipeline_json(weir_pipeline* pipeline);
char* weir_pipeline_stall_report(weir_pipeline* pipeline);
/// The diagnostic pass for unmarked spin-waits. Returns how many stages have one.
int weir_pipeline_find_spin_waits(weir_pipeline* pipeline, double seconds);

/// 0; 2 after an error in the use of this API; 3 after any other.
int weir_pipeline_status(const weir_pipeline* pipeline);
/// The first error's message, or null. It belongs to the pipeline.
const char* weir_pipeline_error(weir_pipeline* pipeline);
/// Reports, prints the error if there is one, and frees. Returns the status.
int weir_pipeline_close(weir_pipeline* pipeline);

// Workers

/// Never null. It may outlive its pipeline.
weir_worker* weir_worker_open(weir_stage* stage);
void weir_worker_close(weir_worker* worker);
/// For tasks in a pool: the calling thread's worker. It ends with the thread; do not close it.
weir_worker* weir_stage_worker(weir_stage* stage);
/// These draw the graph, so call them before the loop.
weir_port weir_worker_input(weir_worker* worker, weir_channel* channel);
weir_port weir_worker_output(weir_worker* worker, weir_channel* channel);

/// Between these, the CPU time of the calling thread is billed to a stage that it works for.
weir_helper* weir_helper_begin(weir_stage* stage);
void weir_helper_end(weir_helper* helper);
/// For a runtime that wakes its stages, so that a stall report can say how a wake-up was lost.
void weir_stage_set_wake_flags(weir_stage* stage, int queued, int wake_pending);

// Probes

/// Around the work on one item, or on a batch of `count`.
static inline void weir_item_begin(weir_worker* worker) {
  weir_detail_switch(worker, worker->working);
}
static inline void weir_item_end(weir_worker* worker, uint64_t count) {
  weir_detail_end(worker, worker->idle, count);
}

/// Three kinds of wait, inside an item or between items; they do not nest. On a channel:
static inline void weir_wait_begin(weir_port port) {
  port.worker->resume = weir_detail_switch(port.worker, port.account);
}
/// On a device. It is working time, but never CPU work, even if it spins.
static inline void weir_device_wait_begin(weir_worker* worker) {
  worker->resume = weir_detail_switch(worker, worker->device);
}
/// On something that is not this stage's, such as a camera's next frame.
static inline void weir_idle_begin(weir_worker* worker) {
  worker->resume = weir_detail_switch(worker, worker->idle);
}
static inline void weir_wait_end(weir_worker* worker) {
  weir_detail_switch(worker, worker->resume);
}

static inline void weir_popped(weir_port input, uint64_t items) {
  weir_detail_add(&input.account->items, items);
}
/// `bytes` is for them all, and may be 0.
static inline void weir_pushed(weir_port output, uint64_t items, uint64_t bytes) {
  weir_detail_add(&output.account->items, items);
  weir_detail_add(&output.account->bytes, bytes);
}
/// Items never went in, and are lost.
static inline void weir_dropped(weir_port output, uint64_t items) {
  weir_detail_add(&output.account->drops, items);
}
/// Items that were in the channel were thrown away.
static inline void weir_evicted(weir_port port, uint64_t items) {
  weir_detail_add(&port.account->evictions, items);
  weir_detail_add(&port.account->drops, items);
}
/// A push found the channel full, whatever became of the item.
static inline void weir_overflowed(weir_port output) {
  weir_detail_add(&output.account->overflows, 1);
}

/// For end-to-end latency: take a stamp where an item starts, and hand it in where it ends.
static inline weir_stamp weir_stamp_item(weir_worker* worker) { return weir_detail_stamp(worker); }
static inline void weir_arrived(weir_worker* worker, weir_stamp stamp) {
  if (stamp.weight != 0 && worker->working) weir_detail_arrived(worker, stamp);
}
/// For the real-time factor: this much more audio or video has been processed.
static inline void weir_media(weir_worker* worker, double seconds) {
  if (seconds > 0) weir_detail_add(&worker->media_ns, (uint64_t)(seconds * 1e9));
}

#ifdef __cplusplus
}
#endif

#endif
