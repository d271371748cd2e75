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
  if (!whole) append(payload, Pattern{size}.slice(0, size - payload.size()));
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
      length_(model_.size()),
      // The model has zeros where frames differ, so its checksum is the complement of the rest.
      fixed_sum_(0xffff - add_words(Bytes{model_}.subspan(payload_at_ - 2, 2))),
      mark_(new_mark()) {
  model_.resize(std::max(length_, head_bytes));
}

void Framer::write(std::span<std::byte* const> buffers, const std::byte* messages) const {
  if (whole_) {
    for (std::size_t index = 0; index < buffers.size(); ++index) {
      write_whole(buffers[index], messages + index * size_);
    }
    return;
  }
  if (length_ <= 64) return write_heads<64>(buffers, messages);
  write_heads<head_bytes>(buffers, messages);
  if (length_ <= head_bytes) return;
  for (std::byte* const buffer : buffers) {
    if (std::memcmp(buffer - headroom, &mark_, sizeof mark_) == 0) continue;
    std::memcpy(buffer + head_bytes, &model_[head_bytes], length_ - head_bytes);
    std::memcpy(buffer - headroom, &mark_, sizeof mark_);
  }
}

template <std::size_t head>
void Framer::write_heads(std::span<std::byte* const> buffers, const std::byte* messages) const {
  // Locals, which the stores below cannot be thought to change.
  std::array<std::byte, head> model{};
  std::memcpy(model.data(), model_.data(), head);
  const std::size_t size = size_;
  const std::size_t payload_at = payload_at_;
  const std::uint64_t fixed_sum = fixed_sum_;
  for (std::byte* const buffer : buffers) {
    const MessageHeader header = MessageHeader::at(messages);
    std::memcpy(buffer, model.data(), head);
    header.write_to(buffer + payload_at);
    store_checksum(buffer + payload_at, fixed_sum + header.tag + header.stamp +
                                            (header.sequence >> 32) +
                                            (header.sequence & 0xffff'ffff));
    messages += size;
  }
}

void Framer::write_whole(std::byte* buffer, const std::byte* message) const {
  std::memset(buffer - headroom, 0, headroom);
  std::memcpy(buffer, model_.data(), 64);
  std::memcpy(buffer + payload_at_, message, size_);
  store_checksum(buffer + payload_at_, fixed_sum_ + add_words({message, size_}));
}

Sieve::Sieve(const host::Address& to, std::size_t size, std::uint32_t tag)
    : payload_at_(headers(to.family() == AF_INET6)), least_length_(payload_at_ + size) {
  Frame payload(size);
  std::memcpy(payload.data(), &tag, sizeof tag);
  Frame model = udp_frame({.address = to}, {.address = to}, payload);
  model.resize(head_bytes);

  // A router changes the hop limit, the class and the checksums, and NAT changes the source.
  Frame mask(head_bytes);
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
