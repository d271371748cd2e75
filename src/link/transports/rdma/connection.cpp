#include "link/transports/rdma/connection.hpp"

#include <infiniband/mlx5dv.h>

#include <fmt/format.h>

#include "core/require.hpp"
#include "host/socket.hpp"
#include "link/engine/pattern.hpp"

namespace weir::link::rdma {
namespace {

/// With its headers, such a write fills the 256 bytes that ConnectX takes along with the doorbell.
constexpr std::uint64_t default_inline_size = 220;

void modify(ibv_qp* pair, ibv_qp_attr attributes, int mask, std::string_view what) {
  check_verb(ibv_modify_qp(pair, &attributes, IBV_QP_STATE | mask), what);
}

}  // namespace

LaneConnection::LaneConnection(const RdmaPort& port, const Layout& layout, const Placement& place,
                               const Queues& queues)
    : port_(port),
      layout_(layout),
      address_(LaneAddress::of(port)),
      // The processor copies what is inline, so it cannot come from a GPU.
      inline_(layout.posts() && !layout.pulls && !place.on_gpu() &&
              layout.size <= queues.inline_size.value_or(default_inline_size)) {
  check_limits();
  domain_ = own(ibv_alloc_pd(port.context.get()), "make a protection domain");
  register_memory(place);
  events_ = own(ibv_create_comp_channel(port.context.get()), "make a completion channel");
  sent_ = make_queue(sends());
  received_ = make_queue(receives());
  while (pairs_.size() < layout.pairs) add_pair(place.on_gpu(), queues.inline_size.has_value());
}

std::size_t LaneConnection::receives() const {
  return layout_.notice == Notice::completion && layout_.has_landing() ? layout_.receives() : 1;
}

unsigned LaneConnection::peer_access() const {
  if (layout_.pulls) {
    if (!layout_.has_source()) return 0;
    return is_atomic(layout_.operation) ? IBV_ACCESS_REMOTE_ATOMIC : IBV_ACCESS_REMOTE_READ;
  }
  const bool is_written = layout_.operation == Operation::write && layout_.has_landing();
  return is_written ? unsigned{IBV_ACCESS_REMOTE_WRITE} : 0;
}

void LaneConnection::check_limits() const {
  const ibv_device_attr& limits = port_.limits;
  require(layout_.size <= port_.state.max_msg_sz,
          fmt::format("{} carries messages of at most {}", port_.device(),
                      format_size(port_.state.max_msg_sz)));
  const auto entries = std::min(static_cast<std::size_t>(limits.max_qp_wr),
                                static_cast<std::size_t>(limits.max_cqe) / layout_.pairs);
  const std::size_t needed = std::max(sends(), receives());
  require(needed <= entries,
          fmt::format("the queues of {} allow a --tx-depth of at most {} for this run",
                      port_.device(), entries * layout_.depth / needed));
  require(!layout_.pulls || (limits.max_qp_rd_atom > 0 && limits.max_qp_init_rd_atom > 0),
          port_.device() + " cannot do RDMA reads");
  require(!port_.is_iwarp() || layout_.notice != Notice::completion,
          "iWARP has no immediate data, which a send needs, and a write that is verified or goes "
          "to a GPU; use --operation write or read");
  require(!is_atomic(layout_.operation) || limits.atomic_cap != IBV_ATOMIC_NONE,
          port_.device() + " cannot do atomic operations");
}

void LaneConnection::register_memory(const Placement& place) {
  // Relaxed ordering lets the bus reorder writes, which some hosts need to reach the line rate. It
  // is ignored where it does not exist.
  const unsigned order =
      layout_.notice == Notice::memory ? 0 : unsigned{IBV_ACCESS_RELAXED_ORDERING};
  const unsigned remote = peer_access();
  if (remote == IBV_ACCESS_REMOTE_ATOMIC) {
    Buffer counters{layout_.source_bytes(), place};
    counters.write(0, std::vector<std::byte>(counters.size()));
    source_ = {domain_.get(), std::move(counters), IBV_ACCESS_LOCAL_WRITE | remote};
  } else if (layout_.has_source()) {
    source_ = {domain_.get(), PayloadPattern::placed(layout_.source_bytes(), place),
               order | (remote & IBV_ACCESS_REMOTE_READ)};
  }
  if (layout_.has_landing()) {
    // On iWARP the answer to a read comes as a write.
    const unsigned written = (port_.is_iwarp() ? ~0U : remote) & IBV_ACCESS_REMOTE_WRITE;
    landing_ = {domain_.get(), Buffer{layout_.landing_bytes(), place},
                order | IBV_ACCESS_LOCAL_WRITE | written};
  }
  if (remote == 0) return;
  const Region& open = layout_.pulls ? source_ : landing_;
  address_.buffer = open.address();
  address_.key = open.remote_key();
}

// A pair that fails gives a completion for every request, signalled or not.
Owned<ibv_cq> LaneConnection::make_queue(std::size_t entries_a_pair) const {
  const auto entries = static_cast<int>(entries_a_pair * layout_.pairs);
  return own(ibv_create_cq(port_.context.get(), entries, nullptr, events_.get(), 0),
             "make a completion queue");
}

// A verb reads only the fields that its mask names, so the others stay zero.
// NOLINTBEGIN(bugprone-invalid-enum-default-initialization)
ibv_qp* LaneConnection::make_pair(bool gpu) const {
  ibv_qp_init_attr_ex wanted{
      .send_cq = sent(),
      .recv_cq = received(),
      .cap = {.max_send_wr = static_cast<std::uint32_t>(sends()),
              .max_recv_wr = static_cast<std::uint32_t>(receives()),
              .max_send_sge = 1,
              .max_recv_sge = 1,
              .max_inline_data = inline_ ? static_cast<std::uint32_t>(layout_.size) : 0},
      .qp_type = IBV_QPT_RC,
      .comp_mask = IBV_QP_INIT_ATTR_PD,
      .pd = domain_.get()};
  if (!gpu || !mlx5dv_is_supported(port_.context->device)) {
    return ibv_create_qp_ex(port_.context.get(), &wanted);
  }
  // mlx5 puts a small message into its completion, for the processor to copy to the buffer.
  mlx5dv_qp_init_attr direct{.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS,
                             .create_flags = MLX5DV_QP_CREATE_DISABLE_SCATTER_TO_CQE};
  return mlx5dv_create_qp(port_.context.get(), &wanted, &direct);
}

// A device tells how much it sends inline only by refusing more.
void LaneConnection::add_pair(bool gpu, bool must_inline) {
  ibv_qp* made = make_pair(gpu);
  if (made == nullptr && inline_ && !must_inline) {
    inline_ = false;
    made = make_pair(gpu);
  }
  pairs_.push_back(own(made, inline_ ? "make a queue pair with this --tx-depth and --inline-size"
                                     : "make a queue pair with this --tx-depth"));
  address_.pair_numbers.push_back(made->qp_num);
}

void LaneConnection::meet(LaneAddress peer) {
  address_.check_reaches(peer);
  peer_ = std::move(peer);
}

void LaneConnection::connect(const Queues& queues) const {
  ibv_ah_attr path{.dlid = static_cast<std::uint16_t>(peer_.lid),
                   .sl = static_cast<std::uint8_t>(queues.service_level.value_or(0)),
                   .port_num = port_.number};
  // Only the global header has a traffic class.
  if (address_.global != 0 || peer_.global != 0 || queues.traffic_class) {
    path.is_global = 1;
    path.grh = {.dgid = peer_.gid,
                .sgid_index = static_cast<std::uint8_t>(port_.gid.gid_index),
                .hop_limit = 64,
                .traffic_class = static_cast<std::uint8_t>(queues.traffic_class.value_or(0))};
  }
  const auto reads =
      std::min(peer_.reads, static_cast<std::uint64_t>(port_.limits.max_qp_init_rd_atom));
  for (std::size_t index = 0; index < pairs_.size(); ++index) {
    modify(pair(index),
           {.qp_state = IBV_QPS_INIT,
            .qp_access_flags = peer_access(),
            .pkey_index = port_.pkey_index,
            .port_num = port_.number},
           IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS, "prepare a queue pair");
    modify(pair(index),
           {.qp_state = IBV_QPS_RTR,
            .path_mtu = static_cast<ibv_mtu>(std::min(address_.mtu, peer_.mtu)),
            .rq_psn = static_cast<std::uint32_t>(peer_.first_psn),
            .dest_qp_num = static_cast<std::uint32_t>(peer_.pair_numbers[index]),
            .ah_attr = path,
            .max_dest_rd_atomic = static_cast<std::uint8_t>(address_.reads),
            .min_rnr_timer = not_ready_pause},
           IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
               IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
           fmt::format("reach the other end's port from GID {} of {} (-d and -x choose another)",
                       port_.gid.gid_index, port_.device()));
    modify(pair(index),
           {.qp_state = IBV_QPS_RTS,
            .sq_psn = static_cast<std::uint32_t>(address_.first_psn),
            .max_rd_atomic = static_cast<std::uint8_t>(reads),
            .timeout = ack_timeout,
            .retry_cnt = retries,
            .rnr_retry = endless_retries},
           IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
               IBV_QP_RNR_RETRY,
           "start a queue pair");
  }
}
// NOLINTEND(bugprone-invalid-enum-default-initialization)

void LaneConnection::arm(ibv_cq* queue) {
  check_verb(ibv_req_notify_cq(queue, 0), "ask for a completion event");
}

void LaneConnection::sleep(Seconds timeout) const {
  pollfd event{events_->fd, POLLIN, 0};
  if (!host::wait_for({&event, 1}, timeout)) return;
  ibv_cq* queue = nullptr;
  void* unused = nullptr;
  checked(ibv_get_cq_event(events_.get(), &queue, &unused), "cannot read a completion event");
  ibv_ack_cq_events(queue, 1);
}

}  // namespace weir::link::rdma
