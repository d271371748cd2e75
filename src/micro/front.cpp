#include "micro/front.hpp"

#include "core/exit_status.hpp"
#include "micro/session/streams.hpp"

namespace weir::micro {

void set_work(Measurement& measurement, double items, double bytes) {
  if (items > 0) measurement.context.items = items;
  if (bytes > 0) measurement.context.bytes = bytes;
}

int complain(const std::exception& error) {
  remark(error.what());
  return exit_status(error);
}

}  // namespace weir::micro
