#include "link/transports/rdma/counters.hpp"

#include <algorithm>
#include <thread>

#include <fmt/format.h>

#include "core/text.hpp"
#include "host/kernel_file.hpp"

namespace weir::link::rdma {
namespace {

struct CompletionError {
  ibv_wc_status status;
  std::string_view name;
  std::string_view phrase;
  std::string_view advice;
};

/// The last stands for every other status.
constexpr std::array statuses{
    CompletionError{
        IBV_WC_RETRY_EXC_ERR, "retry_exceeded", "were never acknowledged, though sent 7 times",
        "; the other end is gone, or its port cannot be reached with these -d, -i and -x"},
    CompletionError{IBV_WC_RNR_RETRY_EXC_ERR, "rnr_retry_exceeded",
                    "never found the receiver ready"},
    CompletionError{IBV_WC_REM_ACCESS_ERR, "remote_access_error",
                    "were denied access to the peer's memory"},
    CompletionError{IBV_WC_REM_INV_REQ_ERR, "remote_invalid_request",
                    "were refused by the peer's device"},
    CompletionError{IBV_WC_REM_OP_ERR, "remote_operation_error", "failed in the peer's device"},
    CompletionError{IBV_WC_LOC_PROT_ERR, "local_protection_error",
                    "were denied access to local memory"},
    CompletionError{IBV_WC_LOC_LEN_ERR, "local_length_error", "were too long for the device"},
    CompletionError{IBV_WC_WR_FLUSH_ERR, "flushed",
                    "were flushed from a queue pair that had failed"},
    CompletionError{IBV_WC_GENERAL_ERR, "other_completion_error", "completed with an error"},
};

/// Under the names that their drivers give them, as `rdma statistic` shows them.
constexpr std::array<std::string_view, 17> port_counters{
    // InfiniBand's own.
    "counters/port_rcv_errors", "counters/port_xmit_discards",
    // mlx5.
    "hw_counters/local_ack_timeout_err", "hw_counters/roce_adp_retrans",
    "hw_counters/packet_seq_err", "hw_counters/implied_nak_seq_err", "hw_counters/out_of_sequence",
    "hw_counters/duplicate_request", "hw_counters/rnr_nak_retry_err", "hw_counters/out_of_buffer",
    // rxe, which has duplicate_request too.
    "hw_counters/completer_retry_err", "hw_counters/rcvd_seq_err", "hw_counters/out_of_seq_request",
    "hw_counters/rcvd_rnr_err",
    // bnxt_re.
    "hw_counters/to_retransmits", "hw_counters/seq_err_naks_rcvd", "hw_counters/rnr_naks_rcvd"};

std::string_view name_in(std::string_view file) { return file.substr(file.find('/') + 1); }

std::optional<std::uint64_t> read_counter(const RdmaPort& port, std::string_view file) {
  const auto text =
      host::read_kernel_file(fmt::format("{}/ports/{}/{}", port.folder(), port.number, file));
  // A counter that the firmware lacks reads "N/A (no PMA)".
  return parse_number<std::uint64_t>(text.value_or(""));
}

}  // namespace

std::span<const DropCounter> drop_counters() {
  static const std::vector<DropCounter> all = [] {
    std::vector<DropCounter> list;
    for (const CompletionError& one : statuses)
      list.push_back({one.name, one.phrase, DropCounter::At::both});
    for (const std::string_view file : port_counters) {
      list.push_back(
          {.name = name_in(file), .at = DropCounter::At::both, .shared = true, .recovered = true});
    }
    return list;
  }();
  return all;
}

Failures::Failures() {
  for (const CompletionError& one : statuses) counts_.push_back({std::string{one.name}});
}

void Failures::record(ibv_wc_status status, std::uint64_t messages) {
  const auto* const known =
      std::ranges::find(statuses.begin(), statuses.end() - 1, status, &CompletionError::status);
  counts_[static_cast<std::size_t>(known - statuses.begin())].count += messages;
  if (fault() != nullptr) return;
  reason_ =
      fmt::format("an RDMA queue pair failed ({}){}", ibv_wc_status_str(status), known->advice);
  fault_.store(reason_.c_str(), std::memory_order_release);
}

NamedCounts read_port_drops(const RdmaPort& port) {
  NamedCounts counts;
  for (const std::string_view file : port_counters) {
    const auto count = read_counter(port, file);
    // InfiniBand's have 16 bits, and stick at the top.
    if (count && !(file.starts_with("counters/") && *count == UINT16_MAX)) {
      counts.push_back({std::string{name_in(file)}, *count});
    }
  }
  return counts;
}

std::optional<PortTraffic> read_port_traffic(const RdmaPort& port) {
  bool usable = true;
  const auto read = [&](std::string_view name) {
    const auto count = read_counter(port, fmt::format("counters/{}", name));
    // Old devices' counters have 32 bits, and stick at the top.
    usable = usable && count && *count != UINT32_MAX;
    return count.value_or(0);
  };
  // Data is counted in words of four bytes.
  const PortTraffic traffic{.name = port.label(),
                            .sent_packets = read("port_xmit_packets"),
                            .sent_bytes = 4 * read("port_xmit_data"),
                            .received_packets = read("port_rcv_packets"),
                            .received_bytes = 4 * read("port_rcv_data")};
  return usable ? std::optional{traffic} : std::nullopt;
}

void await_fresh_counters(const RdmaPort& port) {
  const std::uint64_t milliseconds = read_counter(port, "hw_counters/lifespan").value_or(0);
  // A jiffy more, since the kernel counts in those.
  std::this_thread::sleep_for(
      std::chrono::milliseconds{std::min<std::uint64_t>(milliseconds, 100) + 10});
  // Broadcom's firmware writes its counters to the host once a second.
  constexpr std::uint32_t broadcom = 0x14e4;
  if (port.limits.vendor_id == broadcom) std::this_thread::sleep_for(Seconds{1});
}

}  // namespace weir::link::rdma
