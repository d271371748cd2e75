// Preloaded into a program that uses libibverbs, this counts its calls on the data path and lists
// the memory that it registers. It writes both at exit, as JSON, to the file VERBS_SPY_LOG. It also
// registers the mock CUDA driver's dma-bufs, which Soft-RoCE cannot. With VERBS_SPY_SHIFT, each
// message is taken from one byte too far, and a sum gets one too many.

#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <map>
#include <mutex>
#include <string>

namespace {

/// A real device frees a request's place only when a later completion has been polled.
struct SendQueue {
  std::size_t posted = 0;
  std::size_t freed = 0;
  std::deque<std::size_t> signalled;
};

struct Spy {
  std::mutex mutex;
  ibv_context_ops real{};
  std::map<std::string, std::size_t> counts;
  std::map<std::pair<ibv_context*, std::uint32_t>, SendQueue> queues;
  std::string regions;

  ~Spy() {
    const char* const path = std::getenv("VERBS_SPY_LOG");
    std::FILE* const log =
        path != nullptr && real.poll_cq != nullptr ? std::fopen(path, "w") : nullptr;
    if (log == nullptr) return;
    std::fputs("{", log);
    for (const auto& [name, count] : counts)
      std::fprintf(log, R"("%s": %zu, )", name.c_str(), count);
    std::fprintf(log, R"("regions": [%s]})", regions.c_str());
    std::fclose(log);
  }
} spy;

template <class Function>
Function* next(Function* /*ours*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

void count(const char* name) {
  const std::scoped_lock lock(spy.mutex);
  ++spy.counts[name];
}

int post_send(ibv_qp* pair, ibv_send_wr* first, ibv_send_wr** refused) {
  static const bool shifts = std::getenv("VERBS_SPY_SHIFT") != nullptr;
  count("post_send");
  {
    const std::scoped_lock lock(spy.mutex);
    SendQueue& queue = spy.queues[{pair->context, pair->qp_num}];
    for (ibv_send_wr* request = first; request != nullptr; request = request->next) {
      ++queue.posted;
      ++spy.counts["requests"];
      if (shifts && request->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
        ++request->wr.atomic.compare_add;
      } else if (shifts) {
        ++(request->opcode == IBV_WR_RDMA_READ ? request->wr.rdma.remote_addr
                                               : request->sg_list->addr);
      }
      if ((request->send_flags & IBV_SEND_INLINE) != 0) ++spy.counts["inline"];
      if ((request->send_flags & IBV_SEND_SIGNALED) == 0) continue;
      ++spy.counts["signalled"];
      queue.signalled.push_back(queue.posted);
    }
    spy.counts["deepest"] = std::max(spy.counts["deepest"], queue.posted - queue.freed);
    spy.counts["pairs"] = spy.queues.size();
  }
  return spy.real.post_send(pair, first, refused);
}

int post_recv(ibv_qp* pair, ibv_recv_wr* first, ibv_recv_wr** refused) {
  count("post_recv");
  return spy.real.post_recv(pair, first, refused);
}

int poll_cq(ibv_cq* completions, int most, ibv_wc* into) {
  const int found = spy.real.poll_cq(completions, most, into);
  count(found > 0 ? "poll" : "empty_poll");
  const std::scoped_lock lock(spy.mutex);
  for (const ibv_wc* one = into; one < into + found; ++one) {
    if (one->status != IBV_WC_SUCCESS || (one->opcode & IBV_WC_RECV) != 0) continue;
    SendQueue& queue = spy.queues[{completions->context, one->qp_num}];
    if (queue.signalled.empty()) continue;
    queue.freed = queue.signalled.front();
    queue.signalled.pop_front();
  }
  return found;
}

int req_notify_cq(ibv_cq* completions, int solicited_only) {
  count("req_notify");
  return spy.real.req_notify_cq(completions, solicited_only);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
ibv_context* ibv_open_device(ibv_device* device) {
  ibv_context* const context = next(ibv_open_device, "ibv_open_device")(device);
  if (context == nullptr) return context;
  const std::scoped_lock lock(spy.mutex);
  if (spy.real.poll_cq == nullptr) spy.real = context->ops;
  context->ops.post_send = post_send;
  context->ops.post_recv = post_recv;
  context->ops.poll_cq = poll_cq;
  context->ops.req_notify_cq = req_notify_cq;
  return context;
}

int ibv_modify_qp(ibv_qp* pair, ibv_qp_attr* attributes, int mask) {
  if ((mask & IBV_QP_AV) != 0) {
    const ibv_ah_attr& path = attributes->ah_attr;
    count(("sl " + std::to_string(path.sl) + ", class " + std::to_string(path.grh.traffic_class))
              .c_str());
  }
  return next(ibv_modify_qp, "ibv_modify_qp")(pair, attributes, mask);
}

ibv_mr* ibv_reg_mr_iova2(ibv_pd* domain, void* start, std::size_t size, std::uint64_t iova,
                         unsigned access) {
  const std::scoped_lock lock(spy.mutex);
  spy.regions += (spy.regions.empty() ? "[" : ", [") + std::to_string(size) + ", " +
                 std::to_string(access & 0xf) + "]";
  return next(ibv_reg_mr_iova2, "ibv_reg_mr_iova2")(domain, start, size, iova, access);
}

ibv_mr* ibv_reg_dmabuf_mr(ibv_pd* domain, std::uint64_t offset, std::size_t size,
                          std::uint64_t iova, int file, int access) {
  char* start = nullptr;
  if (pread(file, static_cast<void*>(&start), sizeof start, 0) != sizeof start) return nullptr;
  return ibv_reg_mr_iova2(domain, start + offset, size, iova, static_cast<unsigned>(access));
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
