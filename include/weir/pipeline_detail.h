/// The inline part of the pipeline probes, which <weir/pipeline.hpp> and <weir/pipeline.h> share.
/// Nothing here is for direct use.
///
/// A probe writes a word or two of its own worker's memory. It calls the library, which reads the
/// clock, only when the worker is due: always if its items are slow, and now and then if not.
#ifndef WEIR_PIPELINE_DETAIL_H
#define WEIR_PIPELINE_DETAIL_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/// Something that a worker's time is billed to. For a port, it also counts what passes.
typedef struct weir_account {
  uint64_t items;
  uint64_t bytes;
  uint64_t drops;
  uint64_t overflows;
  /// Drops of items that were in the channel already.
  uint64_t evictions;
} weir_account;

typedef struct weir_worker {
  /// What it is doing now.
  weir_account* state;
  /// How many items or batches it has ended, and the count from which probes call the library.
  uint64_t turns;
  uint64_t due;
  /// Items beyond the first of each batch; it wraps below zero for an empty one.
  uint64_t batched;
  uint64_t media_ns;
  weir_account* working;
  weir_account* device;
  weir_account* idle;
  /// For C, which has no scopes: the state to go back to after a wait.
  weir_account* resume;
  int is_pooled;
} weir_worker;

/// When an item entered the pipeline. Zero in both is an item that is not followed.
typedef struct weir_stamp {
  int64_t ticks;
  uint64_t weight;
} weir_stamp;

void weir_detail_timed_switch(weir_worker* worker, weir_account* next);
void weir_detail_timed_end(weir_worker* worker, weir_account* next, uint64_t count);
weir_stamp weir_detail_timed_stamp(weir_worker* worker);
void weir_detail_arrived(weir_worker* worker, weir_stamp stamp);

/// Only the worker's thread writes a counter, so this needs no locked instruction.
static inline void weir_detail_add(uint64_t* counter, uint64_t amount) {
  if (__builtin_constant_p(amount) && amount == 0) return;
  __atomic_store_n(counter, *counter + amount, __ATOMIC_RELAXED);
}

static inline long weir_detail_is_due(const weir_worker* worker, uint64_t turns) {
  return __builtin_expect(turns >= __atomic_load_n(&worker->due, __ATOMIC_RELAXED), 0);
}

/// The barriers keep the compiler from moving work across a change of state.
static inline void weir_detail_set_state(weir_worker* worker, weir_account* next) {
  __asm__ __volatile__("" : : : "memory");
  __atomic_store_n(&worker->state, next, __ATOMIC_RELAXED);
  __asm__ __volatile__("" : : : "memory");
}

/// Returns the state before.
static inline weir_account* weir_detail_switch(weir_worker* worker, weir_account* next) {
  weir_account* const before = worker->state;
  if (weir_detail_is_due(worker, worker->turns)) {
    weir_detail_timed_switch(worker, next);
  } else {
    weir_detail_set_state(worker, next);
  }
  return before;
}

static inline void weir_detail_end(weir_worker* worker, weir_account* next, uint64_t count) {
  const uint64_t turns = worker->turns + 1;
  if (weir_detail_is_due(worker, turns)) {
    weir_detail_timed_end(worker, next, count);
  } else {
    __atomic_store_n(&worker->turns, turns, __ATOMIC_RELAXED);
    weir_detail_add(&worker->batched, count - 1);
    weir_detail_set_state(worker, next);
  }
}

static inline weir_stamp weir_detail_stamp(weir_worker* worker) {
  const weir_stamp none = {0, 0};
  return weir_detail_is_due(worker, worker->turns) ? weir_detail_timed_stamp(worker) : none;
}

#ifdef __cplusplus
}
#endif

#endif
