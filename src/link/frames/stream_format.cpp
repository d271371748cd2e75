#include "link/frames/stream_format.hpp"

#include <atomic>

#include "link/engine/pattern.hpp"

namespace weir::link::frames {
namespace {

std::uint64_t new_mark() {
  static std::atomic<std::uint64_t> next = 0x57e1'2f2a'0000'0001;
  return next++;
}

Frame model_payload(std::size_t size, bool whole) {
  Frame payload(sizeof(MessageHeader));
  if (!whole) append(payload, PayloadPattern{}.slice(0, size - payload.size()));
  payload.resize(size);
  return payload;
}

void store_checksum(std::byte* payload, std::uint64_t sum) {
  const std::uint16_t checksum = udp_checksum_of(sum);
  std::memcpy(payload - sizeof checksum, &checksum, sizeof checksum);
}

}  // namespace

Framer::Framer(const Station& from, const Station& to, std::size_t size, bool whole)
    : size_(size),
      whole_(whole),
      payload_at_(headers(from.is_ipv6())),
      model_(udp_frame(from, to, model_payload(size, whole))),
      // The model has zeros where frames differ, so its checksum is the complement of the rest.
      fixed_sum_(0xffff - add_words(Bytes{model_}.subspan(payload_at_ - 2, 2))),
      mark_(new_mark()) {}

void Framer::write(std::span<std::byte* const> buffers, const std::byte* messages) const {
  // Locals, which the stores below cannot be thought to change.
  const std::size_t size = size_;
  const std::size_t payload_at = payload_at_;
  const std::uint64_t fixed_sum = fixed_sum_;
  const std::uint64_t mark = mark_;
  const bool whole = whole_;
  for (std::byte* const buffer : buffers) {
    if (std::memcmp(buffer - headroom, &mark, sizeof mark) != 0) [[unlikely]] {
      std::ranges::copy(model_, buffer);
      std::memcpy(buffer - headroom, &mark, sizeof mark);
    }
    std::byte* const payload = buffer + payload_at;
    if (whole) {
      std::memcpy(payload, messages, size);
      store_checksum(payload, fixed_sum + add_words({messages, size}));
    } else {
      const MessageHeader header = MessageHeader::at(messages);
      std::memcpy(payload, messages, sizeof header);
      store_checksum(payload, fixed_sum + header.tag + header.stamp + (header.sequence >> 32) +
                                  (header.sequence & 0xffff'ffff));
    }
    messages += size;
  }
}

void write_once(const Frame& frame, std::byte* buffer) {
  std::memset(buffer - headroom, 0, headroom);
  std::ranges::copy(frame, buffer);
}

LaneFilter::LaneFilter(const host::Address& to, std::size_t size, std::uint32_t tag)
    : payload_at_(headers(to.family() == AF_INET6)), least_length_(payload_at_ + size) {
  Frame payload(size);
  std::memcpy(payload.data(), &tag, sizeof tag);
  Frame model = udp_frame({.address = to}, {.address = to}, payload);
  model.resize(least_buffer);

  // A router changes the hop limit, the class and the checksums, and NAT changes the source.
  Frame mask(least_buffer);
  const auto keep = [&](std::size_t at, std::size_t count, std::uint8_t bits = 0xff) {
    std::memset(&mask[at], bits, count);
  };
  constexpr std::size_t ip = ethernet_header;
  const std::size_t udp = payload_at_ - udp_header;
  keep(ip - 2, 2);
  if (to.family() == AF_INET6) {
    keep(ip, 1, 0xf0);
    keep(ip + 4, 3);  // Length and protocol.
  } else {
    keep(ip, 1);
    keep(ip + 2, 2);  // Length.
    keep(ip + 6, 1, 0x3f);
    keep(ip + 7, 1);  // With the six bits before: no fragment.
    keep(ip + 9, 1);  // Protocol.
  }
  keep(udp - to.bytes().size(), to.bytes().size());
  keep(udp + 2, 4);  // Port and length.
  keep(payload_at_, sizeof tag);

  std::memcpy(mask_.data(), &mask[first_byte], sizeof mask_);
  std::memcpy(wanted_.data(), &model[first_byte], sizeof wanted_);
  for (std::size_t index = 0; index < words; ++index) wanted_[index] &= mask_[index];
}

}  // namespace weir::link::frames
