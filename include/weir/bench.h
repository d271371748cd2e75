/// Benchmarks C functions, and checks that they are still right. It is also the base for bindings
/// to other languages. It needs C99, and GCC or Clang.
///
///     static void bench_length(weir_case* bench, void* text) {
///       weir_case_check(bench, strlen(text) == 5);
///       WEIR_LOOP(bench) WEIR_KEEP(strlen(text));
///     }
///
///     int main(int argc, char** argv) {
///       weir_suite* suite = weir_suite_open(&argc, argv);
///       weir_suite_add(suite, "length", bench_length, "hello");
///       return weir_suite_main(suite);
///     }
///
/// A suite keeps its first error and then does nothing more, so no result needs testing before the
/// last; an error inside a case fails only that case. A null suite or case is ignored. Text is
/// copied. Use a suite from one thread.
/// docs/c-and-lua.md has more.
#ifndef WEIR_BENCH_H
#define WEIR_BENCH_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct weir_suite weir_suite;
/// Belongs to its suite.
typedef struct weir_case weir_case;

/// Sets up, checks a first call, runs WEIR_LOOP, and tears down.
typedef void weir_function(weir_case* bench, void* data);
typedef void weir_hook(const char* name, uint64_t iterations, void* data);

/// Repeats the statement that follows, timed, as often as the engine needs.
#define WEIR_LOOP(bench)                                                                    \
  for (uint64_t weir_left_ = 0; weir_left_ > 0 || (weir_left_ = weir_case_next(bench)) > 0; \
       --weir_left_)

/// Makes the compiler compute `value`, and assume that anything in memory has been read and
/// changed. To hide a local input from it, keep the input's address once.
#define WEIR_KEEP(value) __asm__ __volatile__("" : : "r,m"(value) : "memory")

// Describing a suite

/// Call it first in main(): unless --in-process is given, the program is started again as a worker,
/// so what comes before runs twice. Takes the flags out of `argv`; an unknown one is an error.
weir_suite* weir_suite_open(int* argc, char** argv);
/// Cases run in the order added. `function` may be null if you call weir_suite_next() yourself.
weir_case* weir_suite_add(weir_suite* suite, const char* name, weir_function* function, void* data);

/// A parameter is stored with the run, and joins its name as "/name:value".
void weir_case_integer_parameter(weir_case* bench, const char* name, int64_t value);
void weir_case_real_parameter(weir_case* bench, const char* name, double value);
void weir_case_text_parameter(weir_case* bench, const char* name, const char* value);
/// Either replaces sampling to a precision, and beats the command line.
void weir_case_iterations(weir_case* bench, uint64_t count);
void weir_case_min_time(weir_case* bench, double seconds);
/// In one iteration; 0 for none. These two may also be set while the case runs, and after its loop.
void weir_case_items(weir_case* bench, double count);
void weir_case_bytes(weir_case* bench, double count);

/// They run immediately before and after each case's measured loop, which has exactly `iterations`.
/// Either may be null.
void weir_suite_hooks(weir_suite* suite, weir_hook* before, weir_hook* after, void* data);
/// Adds to the context that is stored with the results.
void weir_suite_context_text(weir_suite* suite, const char* key, const char* value);
void weir_suite_context_boolean(weir_suite* suite, const char* key, int value);

// Inside a case

/// The verdict on a first, untimed call. A case that starts its loop with neither of these fails.
void weir_case_check(weir_case* bench, int passed);
void weir_case_skip_check(weir_case* bench);
/// The case gets no timing, and its loop ends. Only the first reason is kept.
void weir_case_fail(weir_case* bench, const char* reason);

/// Ends a sample and starts the next: how many iterations to run now, or 0 when the loop is over.
uint64_t weir_case_next(weir_case* bench);
/// What lies between these two is not timed.
void weir_case_pause(weir_case* bench);
void weir_case_resume(weir_case* bench);

// Running a suite

/// Runs, reports, prints the error if there is one, and closes. Returns the exit status.
int weir_suite_main(weir_suite* suite);

/// Calls the function of each case that weir_suite_next() gives.
void weir_suite_run(weir_suite* suite);
/// Ends the case in progress, and starts the next case or repetition; null when there is none.
weir_case* weir_suite_next(weir_suite* suite);
/// Its place in the order added, from 0.
uint64_t weir_case_index(const weir_case* bench);
/// Writes the outputs, once the cases have run. Returns weir_suite_status().
int weir_suite_report(weir_suite* suite);
/// Gets a metric, such as "real_time_ns", of the latest run with this name. Returns 0 if absent.
int weir_suite_metric(weir_suite* suite, const char* name, const char* metric, double* value);

/// The exit status so far: 0; 1 if a case failed or none was chosen; 2 after an error in the
/// arguments or in the use of this API; 3 after any other error.
int weir_suite_status(const weir_suite* suite);
/// The message for status 2 or 3, and otherwise null. It belongs to the suite.
const char* weir_suite_error(const weir_suite* suite);
void weir_suite_close(weir_suite* suite);

// For bindings

/// Zero gives the usual in each field.
typedef struct weir_defaults {
  /// In seconds, for when neither the case nor the command line gives a goal.
  double min_time;
  /// In seconds: raise it if a call into this API is slow.
  double sample_time;
  /// Whether --benchmark_out silences the terminal.
  int silent_with_file;
  /// Whether a process of one thread makes its worker by fork() alone, so that nothing runs twice.
  int fork_worker;
} weir_defaults;

/// The macro passes the struct's size, so that a later library can add fields. A binding with its
/// own copy of the struct does the same; the function without a size reads only the first four.
weir_suite* weir_suite_open_with(int* argc, char** argv, const weir_defaults* defaults);
weir_suite* weir_suite_open_sized(int* argc, char** argv, const weir_defaults* defaults,
                                  size_t size);
#define weir_suite_open_with(...) weir_suite_open_sized(__VA_ARGS__, sizeof(weir_defaults))

/// Times `loop`, which runs `count` iterations of nothing, in place of an empty C loop. Call it
/// while the case runs, outside its loop.
void weir_case_time_empty_loop(weir_case* bench, void (*loop)(uint64_t count));

#ifdef __cplusplus
}
#endif

#endif
