// The planted bodies under Weir's C++ front.

#include <weir/bench.hpp>

#include "planted.hpp"

int main(int argc, char** argv) {
  weir::Suite suite(argc, argv);
  for (const planted::Design& design : planted::designs()) {
    suite.add(weir::bench(design.name)
                  .setup([design] { return planted::Body(design); })
                  .payload([](planted::Body& body) { return body(); })
                  .skip_check());
  }
  return suite.run();
}
