#include "link/transports/xdp/filter.hpp"

#include <bpf/bpf.h>
#include <linux/if_link.h>
#include <net/ethernet.h>

#include <vector>

#include <fmt/format.h>

#include "link/frames/addressing.hpp"

namespace weir::link::xdp {
namespace {

/// Writes the program. It is short, and depends on the run, so no compiler for BPF is needed.
class Assembler {
 public:
  std::vector<bpf_insn> assemble(std::span<const host::Address> lanes, int map) {
    const bool ipv6 = lanes.front().family() == AF_INET6;
    constexpr int ip = frames::ethernet_header;
    const int udp = ip + static_cast<int>(frames::ip_header(ipv6));

    load(BPF_W, frame, context, offsetof(xdp_md, data));
    load(BPF_W, limit, context, offsetof(xdp_md, data_end));
    emit(BPF_ALU64 | BPF_MOV | BPF_X, value, frame);
    emit(BPF_ALU64 | BPF_ADD, value, 0, 0, udp + static_cast<int>(frames::udp_header));
    to_kernel_.push_back(emit(BPF_JMP | BPF_JGT | BPF_X, value, limit));

    expect(BPF_H, ip - 2, htons(ipv6 ? ETHERTYPE_IPV6 : ETHERTYPE_IP));
    expect(BPF_B, ip + (ipv6 ? 6 : 9), IPPROTO_UDP);
    if (!ipv6) {
      expect(BPF_B, ip, 0x45);
      expect(BPF_H, ip + 6, 0, htons(0x3fff));  // No fragment.
    }
    const Bytes address = lanes.front().bytes();
    for (std::size_t at = 0; at < address.size(); at += 2) {
      expect(BPF_H, udp - static_cast<int>(address.size() - at),
             htons(frames::number_at(address, at)));
    }

    load(BPF_H, value, frame, udp + 2);
    std::vector<std::size_t> to_weir;
    for (const host::Address& lane : lanes) {
      to_weir.push_back(emit(BPF_JMP | BPF_JEQ | BPF_K, value, 0, 0, htons(lane.port())));
    }
    land(to_kernel_);
    emit(BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, 0, 0, XDP_PASS);
    emit(BPF_JMP | BPF_EXIT);

    land(to_weir);
    load(BPF_W, BPF_REG_2, context, offsetof(xdp_md, rx_queue_index));
    emit(BPF_LD | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_FD, 0, map);
    emit(0);  // The upper half of that load.
    emit(BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_3, 0, 0, XDP_PASS);
    emit(BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_redirect_map);
    emit(BPF_JMP | BPF_EXIT);
    return code_;
  }

 private:
  static constexpr unsigned context = BPF_REG_1;
  static constexpr unsigned frame = BPF_REG_2;
  static constexpr unsigned limit = BPF_REG_3;
  static constexpr unsigned value = BPF_REG_4;

  std::size_t emit(unsigned code, unsigned to = 0, unsigned from = 0, int offset = 0,
                   int constant = 0) {
    bpf_insn& made = code_.emplace_back();
    made.code = static_cast<std::uint8_t>(code);
    made.dst_reg = to & 0xf;
    made.src_reg = from & 0xf;
    made.off = static_cast<std::int16_t>(offset);
    made.imm = constant;
    return code_.size() - 1;
  }
  void load(unsigned width, unsigned to, unsigned from, int offset) {
    emit(BPF_LDX | BPF_MEM | width, to, from, offset);
  }
  void expect(unsigned width, int offset, int wanted, int mask = 0) {
    load(width, value, frame, offset);
    if (mask != 0) emit(BPF_ALU64 | BPF_AND | BPF_K, value, 0, 0, mask);
    to_kernel_.push_back(emit(BPF_JMP | BPF_JNE | BPF_K, value, 0, 0, wanted));
  }
  /// Points the jumps at the next instruction.
  void land(const std::vector<std::size_t>& jumps) {
    for (const std::size_t at : jumps) {
      code_[at].off = static_cast<std::int16_t>(code_.size() - at - 1);
    }
  }

  std::vector<bpf_insn> code_;
  std::vector<std::size_t> to_kernel_;
};

Descriptor made(int descriptor, std::string_view what) {
  if (descriptor < 0) fail(what, errno);
  return Descriptor{descriptor};
}

int load(std::span<const bpf_insn> code, std::uint32_t flags) {
  bpf_prog_load_opts options{};
  options.sz = sizeof options;
  options.prog_flags = flags;
  return bpf_prog_load(BPF_PROG_TYPE_XDP, "weir", "Apache-2.0", code.data(), code.size(), &options);
}

/// Gives 0 or an errno value.
int attach(Descriptor& link, const Descriptor& program, std::uint32_t interface,
           std::uint32_t mode) {
  bpf_link_create_opts options{};
  options.sz = sizeof options;
  options.flags = mode;
  const int result = bpf_link_create(program.get(), static_cast<int>(interface), BPF_XDP, &options);
  link = Descriptor{std::max(result, -1)};
  return link ? 0 : -result;
}

bool is_taken(int error) { return error == EBUSY || error == EEXIST; }

}  // namespace

void fail(std::string_view what, int error) {
  const bool forbidden = error == EPERM || error == EACCES;
  throw MeasureError(describe_errno(what, error) +
                     (forbidden ? "; AF_XDP needs root, or CAP_BPF, CAP_NET_ADMIN, CAP_NET_RAW and "
                                  "CAP_IPC_LOCK"
                                : ""));
}

Filter::Filter(const host::Interface& interface, std::span<const host::Address> lanes,
               std::uint32_t queues, bool usual_frames)
    : sockets_(made(bpf_map_create(BPF_MAP_TYPE_XSKMAP, "weir_sockets", sizeof(std::uint32_t),
                                   sizeof(int), queues, nullptr),
                    "cannot make a BPF map")) {
  const std::vector<bpf_insn> code = Assembler{}.assemble(lanes, sockets_.get());
  // With a jumbo MTU, drivers take only a program that allows for frames in several pieces. This
  // one reads no more than the first, but its sockets would drop such a frame.
  const bool is_jumbo = interface.mtu > frames::usual_mtu;
  int loaded = is_jumbo && usual_frames ? load(code, BPF_F_XDP_HAS_FRAGS) : -1;
  if (loaded < 0) loaded = load(code, 0);  // That flag is from Linux 5.18.
  const Descriptor program = made(loaded, "cannot load the XDP program");
  int error = 0;
  // The run before this one may be about to let go.
  frames::retry_for(Seconds{0.3}, [&] {
    error = joins_ports(interface) ? EOPNOTSUPP
                                   : attach(link_, program, interface.index, XDP_FLAGS_DRV_MODE);
    native_ = error == 0;
    if (!native_ && !is_taken(error)) {
      error = attach(link_, program, interface.index, XDP_FLAGS_SKB_MODE);
    }
    return !is_taken(error);
  });
  if (is_taken(error)) {
    throw MeasureError(fmt::format(
        "{} has an XDP program already, perhaps another run's, and Weir displaces none; "
        "ip link show {} names it",
        interface.name, interface.name));
  }
  if (error != 0) fail("cannot attach the XDP program to " + interface.name, error);
}

void Filter::deliver(std::uint32_t queue, int socket) const {
  if (bpf_map_update_elem(sockets_.get(), &queue, &socket, BPF_ANY) != 0) {
    fail("cannot give a socket to the XDP program", errno);
  }
}

}  // namespace weir::link::xdp
