// The kernels under Weir's C++ front, with its default settings.

#include <weir/bench.hpp>

#include "kernels.hpp"

int main(int argc, char** argv) {
  weir::Suite suite(argc, argv);
  kernels::for_each_kernel([&](auto tag) {
    using Kernel = typename decltype(tag)::Kernel;
    suite.add(weir::bench(Kernel::name)
                  .setup([] { return Kernel{}; })
                  .payload([](Kernel& kernel) { return kernel(); })
                  .skip_check());
  });
  return suite.run();
}
