/// Ownership of verbs objects, and errors from making them.
#pragma once

#include <infiniband/verbs.h>

#include <memory>
#include <string_view>

namespace weir::link::rdma {

struct Release {
  void operator()(ibv_context* context) const { ibv_close_device(context); }
  void operator()(ibv_pd* domain) const { ibv_dealloc_pd(domain); }
  void operator()(ibv_mr* region) const { ibv_dereg_mr(region); }
  void operator()(ibv_comp_channel* events) const { ibv_destroy_comp_channel(events); }
  void operator()(ibv_cq* queue) const { ibv_destroy_cq(queue); }
  void operator()(ibv_qp* pair) const { ibv_destroy_qp(pair); }
};

template <class T>
using Owned = std::unique_ptr<T, Release>;

/// Throws MeasureError for errno. If the limit on locked memory may be the cause, it says so.
[[noreturn]] void throw_not_made(std::string_view what);

/// Takes what a verb returned. `what` completes "cannot ...".
template <class T>
Owned<T> own(T* made, std::string_view what) {
  if (made == nullptr) throw_not_made(what);
  return Owned<T>{made};
}

/// For the verbs that return 0 or an errno value.
void check_verb(int error, std::string_view what);

}  // namespace weir::link::rdma
