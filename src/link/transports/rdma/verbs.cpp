#include "link/transports/rdma/verbs.hpp"

#include <sys/resource.h>

#include <fmt/format.h>

#include <weir/units.hpp>

#include "core/descriptor.hpp"

namespace weir::link::rdma {

void throw_not_made(std::string_view what) {
  const int error = errno;
  std::string text = describe_errno(fmt::format("cannot {}", what), error);
  // Queues are locked too. A limit of zero gives EPERM.
  if (rlimit locked{}; (error == ENOMEM || error == EPERM) &&
                       getrlimit(RLIMIT_MEMLOCK, &locked) == 0 &&
                       locked.rlim_cur != RLIM_INFINITY) {
    text += fmt::format(
        "; the limit on locked memory is {}: raise it with ulimit -l unlimited (memlock in "
        "/etc/security/limits.conf, LimitMEMLOCK for a service, --ulimit memlock=-1 for Docker)",
        format_size(locked.rlim_cur));
  }
  throw MeasureError(text);
}

void check_verb(int error, std::string_view what) {
  if (error != 0) throw MeasureError(describe_errno(fmt::format("cannot {}", what), error));
}

}  // namespace weir::link::rdma
