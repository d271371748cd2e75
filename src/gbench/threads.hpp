/// Times a call whose samples can only be put together afterwards: one on several threads, or with
/// manual time, which may be given after the loop.
///
/// The threads meet at the start and the end of the loop, and nowhere else. A meeting between
/// samples would ease their contention, and could deadlock threads that wait for each other's work.
/// Instead each thread cuts its iterations into the same slices, and a sample is the mean of one
/// slice over all threads.
#pragma once

#include "gbench/call.hpp"
#include "micro/engine/measurement.hpp"

namespace weir::gbench {

/// The cores that this process may use.
int usable_cores();

/// A meter counts one thread, the one that made it.
bool is_metered(const Instance& instance);

/// Makes the calls long enough that waking the threads, and their turns on a core, even out.
void allow_for_threads(micro::Goal& goal, int threads);

/// Calls `work` with each index of the case's threads, which are its ThreadRunner's if it has one.
/// Otherwise the first is the caller's, and none starts unless all can.
void on_each_thread(FunctionCall& call, const std::function<void(int)>& work);

/// Feeds the measurement's sampler, unless a thread left its loop early.
void run_on_threads(FunctionCall& call, micro::CaseMeasurement& measurement,
                    const micro::Hooks& hooks);

}  // namespace weir::gbench
