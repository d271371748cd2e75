/* Preloaded, it slows the call that SLOW_CALL names, in the program that SLOW_PROGRAM names. A
   comparison computes for SLOW_BY turns; any other call sleeps for that many microseconds. */

#include "parts.h"

#include <dlfcn.h>
#include <errno.h>

static const char* slow_call = "";
static long slow_by;

__attribute__((constructor)) static void read_settings(void) {
  if (strcmp(program_invocation_short_name, getenv("SLOW_PROGRAM")) != 0) return;
  slow_call = getenv("SLOW_CALL");
  slow_by = atol(getenv("SLOW_BY"));
}

__attribute__((noipa)) void planted_wait(void) {
  struct timespec time = {0, 1000 * slow_by};
  nanosleep(&time, NULL);
}

__attribute__((noipa)) void planted_work(void) { TURN(slow_by); }

#define SLOWED(delay, result, name, parameters, arguments) \
  result name parameters {                                 \
    static typeof(name)* real;                             \
    if (!real) real = dlsym(RTLD_NEXT, #name);             \
    if (strcmp(slow_call, #name) == 0) delay();            \
    return real arguments;                                 \
  }

SLOWED(planted_wait, ssize_t, read, (int from, void* data, size_t size), (from, data, size))
SLOWED(planted_wait, ssize_t, write, (int to, const void* data, size_t size), (to, data, size))
SLOWED(planted_wait, size_t, fread, (void* data, size_t size, size_t count, FILE* from),
       (data, size, count, from))
SLOWED(planted_wait, int, fdatasync, (int file), (file))
SLOWED(planted_work, int, strcoll, (const char* one, const char* other), (one, other))
