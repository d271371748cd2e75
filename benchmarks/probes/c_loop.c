#include "c_loop.h"

void run_c_items(weir_worker* worker, uint64_t count) {
  for (; count > 0; --count) {
    weir_item_begin(worker);
    __asm__ __volatile__("" : : : "memory");
    weir_item_end(worker, 1);
  }
}
