// Times the kernels through the C front or, given "plain", in loops of its own.

#define _POSIX_C_SOURCE 199309L  // NOLINT(bugprone-reserved-identifier)

#include <string.h>

#include "kernels.h"

#define DEFINE_CASE(kernel)                                  \
  static void bench_##kernel(weir_case* bench, void* data) { \
    (void)data;                                              \
    weir_case_skip_check(bench);                             \
    WEIR_LOOP(bench) WEIR_KEEP(kernel());                    \
  }
#define ADD_CASE(kernel) weir_suite_add(suite, #kernel, bench_##kernel, NULL);

EACH_KERNEL(DEFINE_CASE)

int main(int argc, char** argv) {
  WEIR_KEEP(&state);
  if (argc == 2 && strcmp(argv[1], "plain") == 0) {
    EACH_KERNEL(TIME_PLAIN_LOOP)
    return 0;
  }
  weir_suite* suite = weir_suite_open(&argc, argv);
  EACH_KERNEL(ADD_CASE)
  return weir_suite_main(suite);
}
