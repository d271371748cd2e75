/// Lets one thread wake another that is waiting on descriptors.
#pragma once

#include <sys/eventfd.h>

#include "core/descriptor.hpp"

namespace weir::host {

class Event {
 public:
  [[nodiscard]] int get() const { return descriptor_.get(); }

  void raise() const { eventfd_write(get(), 1); }
  void clear() const {
    eventfd_t count = 0;
    eventfd_read(get(), &count);
  }

 private:
  Descriptor descriptor_{checked(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC), "cannot open an eventfd")};
};

}  // namespace weir::host
