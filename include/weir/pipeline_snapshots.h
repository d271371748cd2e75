/// Finds the bottleneck of a runtime that keeps its own counters, from C.
/// <weir/pipeline_snapshots.hpp> says what each figure means.
///
///     weir_snapshots* snapshots = weir_snapshots_open("video");
///     while (running) {
///       weir_snapshots_stage(snapshots, "decode", WEIR_STAGE_ITEMS, frames);
///       weir_snapshots_edge(snapshots, "decode:0 -> detect:0", WEIR_EDGE_FILL, size);
///       weir_snapshots_add(snapshots, WEIR_SNAPSHOT_NOW);
///     }
///     weir_snapshots_report(snapshots, NULL);
///     weir_snapshots_close(snapshots);
///
/// Text is copied. A null `snapshots` is ignored. Use one from one thread at a time.
#ifndef WEIR_PIPELINE_SNAPSHOTS_H
#define WEIR_PIPELINE_SNAPSHOTS_H

#ifdef __cplusplus
extern "C" {
#endif

typedef struct weir_snapshots weir_snapshots;

/// Times are in seconds, and flags are 0 or 1.
typedef enum weir_stage_figure {
  WEIR_STAGE_WORKERS,
  WEIR_STAGE_LIVE,
  WEIR_STAGE_ITEMS,
  WEIR_STAGE_WORKING,
  WEIR_STAGE_STARVED,
  WEIR_STAGE_BLOCKED,
  WEIR_STAGE_CPU,
  WEIR_STAGE_RUN_QUEUE,
  /// Give it once for each item that was timed.
  WEIR_STAGE_ITEM_TIME,
  WEIR_STAGE_FINISHED,
  WEIR_STAGE_QUEUED,
  WEIR_STAGE_WAKE_PENDING
} weir_stage_figure;

typedef enum weir_edge_figure {
  WEIR_EDGE_CAPACITY,
  WEIR_EDGE_FILL,
  WEIR_EDGE_PEAK_FILL,
  WEIR_EDGE_PUSHES,
  WEIR_EDGE_POPS,
  WEIR_EDGE_DROPS,
  WEIR_EDGE_OVERFLOWS,
  WEIR_EDGE_BYTES
} weir_edge_figure;

/// A time that stands for Weir's own clock.
#define WEIR_SNAPSHOT_NOW (-1.0)

/// Working times are taken to include blocked pushes, unless a stage gives WEIR_STAGE_BLOCKED.
/// Returns null if `name` is null or empty.
weir_snapshots* weir_snapshots_open(const char* name);
/// Stores one of the caller's own settings with the run.
void weir_snapshots_configure(weir_snapshots* snapshots, const char* key, const char* value);

// These fill in the next snapshot. A stage's workers, pool and WEIR_STAGE_LIVE, and an edge's
// capacity, need be given only once.

void weir_snapshots_stage(weir_snapshots* snapshots, const char* stage, weir_stage_figure figure,
                          double value);
void weir_snapshots_pool(weir_snapshots* snapshots, const char* stage, const char* pool,
                         int threads);
void weir_snapshots_waits_on(weir_snapshots* snapshots, const char* stage, const char* edge);
void weir_snapshots_edge(weir_snapshots* snapshots, const char* edge, weir_edge_figure figure,
                         double value);
void weir_snapshots_media_time(weir_snapshots* snapshots, double seconds);
void weir_snapshots_latency(weir_snapshots* snapshots, double seconds);

/// Takes the snapshot, as of `seconds` on any steady clock. Returns 0; or -1 if it, or a call that
/// filled it in, was bad, and then the snapshot is thrown away.
int weir_snapshots_add(weir_snapshots* snapshots, double seconds);

/// Writes the run so far to a .json, .html, .md or .csv file, or with null prints it on stderr.
/// Returns 0 or -1.
int weir_snapshots_report(weir_snapshots* snapshots, const char* file);
/// These return null on an error. The text is good until the next call of either.
const char* weir_snapshots_json(weir_snapshots* snapshots);
const char* weir_snapshots_stall_report(weir_snapshots* snapshots);

/// Of the latest error: 2 if it was in the use of this API, and otherwise 3; 0 if there was none.
int weir_snapshots_status(const weir_snapshots* snapshots);
/// Its message, or null.
const char* weir_snapshots_error(const weir_snapshots* snapshots);
void weir_snapshots_close(weir_snapshots* snapshots);

#ifdef __cplusplus
}
#endif

#endif
