// Times the kernels through the C++ front or, given "plain", in loops of its own.

#include <weir/bench.hpp>

#include "kernels.h"

#define ADD_CASE(kernel) \
  suite.add(weir::bench(#kernel).payload([] { return kernel(); }).skip_check());

int main(int argc, char** argv) {
  weir::keep(state);
  if (argc == 2 && std::string_view{argv[1]} == "plain") {
    EACH_KERNEL(TIME_PLAIN_LOOP)
    return 0;
  }
  weir::Suite suite(argc, argv);
  EACH_KERNEL(ADD_CASE)
  return suite.run();
}
