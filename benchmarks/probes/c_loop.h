/// The loop of fast items, through the C API and compiled as C.
#ifndef WEIR_BENCHMARKS_C_LOOP_H
#define WEIR_BENCHMARKS_C_LOOP_H

#include <weir/pipeline.h>

#ifdef __cplusplus
extern "C" {
#endif

void run_c_items(weir_worker* worker, uint64_t count);

#ifdef __cplusplus
}
#endif

#endif
