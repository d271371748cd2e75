// Benchmarks a checksum and a sort from C, and checks that each gives the right answer.

#include <stdlib.h>
#include <string.h>

#include <weir/bench.h>

static uint32_t sum_bytes(const unsigned char* bytes, size_t size) {
  uint32_t sum = 0;
  for (size_t i = 0; i < size; ++i) sum += bytes[i];
  return sum;
}

static void bench_sum(weir_case* bench, void* data) {
  const size_t size = *(const size_t*)data;
  unsigned char* bytes = malloc(size);
  if (bytes == NULL) {
    weir_case_fail(bench, "There was no memory for its input.");
    return;
  }
  memset(bytes, 3, size);
  WEIR_KEEP(bytes);

  weir_case_check(bench, sum_bytes(bytes, size) == 3 * size);
  WEIR_LOOP(bench) WEIR_KEEP(sum_bytes(bytes, size));

  weir_case_bytes(bench, (double)size);
  free(bytes);
}

enum { count = 1000 };

static void scramble(int* numbers) {
  for (int i = 0; i < count; ++i) numbers[i] = i * 7919 % count;
}

static int compare(const void* a, const void* b) { return *(const int*)a - *(const int*)b; }

static void bench_sort(weir_case* bench, void* data) {
  int* numbers = data;
  scramble(numbers);
  qsort(numbers, count, sizeof *numbers, compare);
  for (int i = 0; i < count; ++i) weir_case_check(bench, numbers[i] == i);

  WEIR_LOOP(bench) {
    weir_case_pause(bench);
    scramble(numbers);
    weir_case_resume(bench);
    qsort(numbers, count, sizeof *numbers, compare);
    WEIR_KEEP(numbers);
  }
}

int main(int argc, char** argv) {
  weir_suite* suite = weir_suite_open(&argc, argv);
  size_t sizes[] = {64, 4096};
  for (int i = 0; i < 2; ++i) {
    weir_case* sum = weir_suite_add(suite, "sum", bench_sum, &sizes[i]);
    weir_case_integer_parameter(sum, "size", (int64_t)sizes[i]);
  }
  int numbers[count];
  weir_case_items(weir_suite_add(suite, "sort", bench_sort, numbers), count);
  return weir_suite_main(suite);
}
