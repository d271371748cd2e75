#include "link/engine/writer.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <utility>

#include "core/descriptor.hpp"
#include "link/engine/message_header.hpp"
#include "link/engine/pattern.hpp"
#include "link/engine/request_stamps.hpp"

namespace weir::link {
namespace {

class DatagramWriter final : public MessageWriter {
 public:
  DatagramWriter(DataChannel& channel, const Flow& flow, std::uint32_t tag, const Placement& place)
      : channel_(channel),
        size_(flow.size),
        verify_(flow.verify),
        tag_(tag),
        pattern_(place.on_gpu() ? PayloadPattern::placed(flow.size * flow.batch, place)
                                : PayloadPattern::placed(flow.size, {})),
        batch_(Buffer::on_host(flow.size * flow.batch, place)) {
    if (!place.on_gpu()) fill_bodies(flow.batch);
  }

  Outcome send(std::uint64_t count, Instant now) override {
    if (verify_) {
      fill_bodies(count);
    } else if (pattern_.gpu() != nullptr) {
      pattern_.read(0, {batch_.data(), count * size_});
    }
    MessageHeader header{tag_, stamp_of(now - origin_, clock_), sequence_};
    const std::size_t size = size_;  // A local, which the stores below cannot be thought to change.
    std::byte* const begin = batch_.data();
    for (std::byte* at = begin; at != begin + count * size; at += size, ++header.sequence) {
      header.write_to(at);
    }
    const std::size_t bytes = channel_.send({begin, count * size});
    const std::uint64_t sent = bytes == count * size ? count : bytes / size;
    sequence_ += sent;
    count_bytes(bytes);
    return {sent, sent < count};
  }

  void begin_window() override {
    sequence_ = 0;
    reset_bytes();
  }

 private:
  void fill_bodies(std::uint64_t count) {
    for (std::uint64_t index = 0; index < count; ++index) {
      const std::span message{batch_.data() + index * size_, size_};
      pattern_.read((sequence_ + index) % PayloadPattern::period,
                    message.subspan(sizeof(MessageHeader)));
    }
  }

  const Clock& clock_ = Clock::get();
  Instant origin_ = clock_.now();
  DataChannel& channel_;
  std::size_t size_;
  bool verify_;
  std::uint32_t tag_;
  Buffer pattern_;
  Buffer batch_;
  std::uint64_t sequence_ = warmup_bit;
};

constexpr std::size_t huge_page = 2 << 20;

/// Smaller messages gain nothing from huge pages, which would be most of their memory.
std::size_t file_size(std::size_t message) {
  const std::size_t size = PayloadPattern::period + message;
  return message < huge_page / 8 ? size : (size + huge_page - 1) / huge_page * huge_page;
}

/// From Linux 6.1, and if one is free. The kernel then takes fewer references and makes fewer
/// fragments, which was 17% on loopback.
void move_to_huge_pages(int file, std::size_t size) {
  constexpr int collapse = 25;  // MADV_COLLAPSE.
  std::size_t room = size + huge_page;
  void* const area = mmap(nullptr, room, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (area == MAP_FAILED) return;
  void* start = area;
  std::align(huge_page, size, start, room);
  if (mmap(start, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) != MAP_FAILED) {
    madvise(start, size, collapse);
  }
  munmap(area, size + huge_page);
}

Descriptor file_of(const Buffer& pattern, std::size_t size) {
  constexpr std::string_view problem = "cannot hold the payload for --zero-copy";
  Descriptor file{checked(memfd_create("weir-payload", MFD_CLOEXEC), problem)};
  write_all(file.get(), {reinterpret_cast<const char*>(pattern.data()), pattern.size()}, problem);
  checked(ftruncate(file.get(), static_cast<off_t>(size)), problem);
  if (size % huge_page == 0) move_to_huge_pages(file.get(), size);
  return file;
}

/// One write for each message, as an application would make.
class StreamWriter final : public MessageWriter {
 public:
  StreamWriter(DataChannel& channel, const Flow& flow, std::optional<std::uint64_t> warmup_limit,
               const Placement& place)
      : channel_(channel),
        size_(flow.size),
        verify_(flow.verify),
        paced_(flow.rate.has_value()),
        stamps_(RequestStamps::are_in(flow)),
        pattern_(PayloadPattern::placed(flow.size, place)),
        fetched_(Buffer::on_host(place.on_gpu() ? flow.size : 0, place)),
        warming_up_(warmup_limit.has_value()),
        warmup_left_(warmup_limit.value_or(0)) {
    if (flow.zero_copy) file_ = file_of(pattern_, file_size(flow.size));
  }

  Outcome send(std::uint64_t count, Instant now) override {
    Outcome outcome;
    for (; outcome.messages < count; ++outcome.messages) {
      if (warming_up_ && block_left_ == 0) {
        if (outcome.messages > 0) break;  // The caller may want to end the warm-up here.
        open_block();
      }
      outcome.blocked = !send_length() || !send_message(now);
      if (outcome.blocked) break;
      if (warming_up_) --block_left_;
    }
    return outcome;
  }

  void begin_window() override {
    if (warming_up_) announce(0);
    warming_up_ = false;
    write_size_ = size_;
    reset_bytes();
  }

  [[nodiscard]] bool at_boundary() const override {
    return block_left_ == 0 && message_sent_ == 0 && length_left_.empty();
  }

 private:
  /// Blocks of 64 KiB keep the reader's extra system calls rare, so that no backlog builds up.
  void open_block() {
    // A block cannot be left unfinished, and a large message can take a slow link many seconds. So
    // an unpaced warm-up grows its writes with what has been sent.
    write_size_ = paced_ ? size_ : std::min<std::uint64_t>(size_, 8192 + offset_ / 8);
    block_left_ = std::min(warmup_left_, std::min<std::uint64_t>(offset_, 65535) / size_ + 1);
    warmup_left_ -= block_left_;
    announce(block_left_ * write_size_);
  }

  void announce(std::uint64_t length) {
    length_ = length;
    length_left_ = std::as_bytes(std::span{&length_, 1});
  }

  bool send_length() {
    if (!length_left_.empty()) length_left_ = length_left_.subspan(channel_.send(length_left_));
    return length_left_.empty();
  }

  /// A message comes from a GPU once, however many writes it takes.
  std::span<std::byte> rest_of_message() {
    const std::size_t start = verify_ ? (offset_ - message_sent_) % PayloadPattern::period : 0;
    if (pattern_.gpu() == nullptr) {
      return {pattern_.data() + start + message_sent_, write_size_ - message_sent_};
    }
    if (!std::exchange(is_fetched_, true)) pattern_.read(start, {fetched_.data(), write_size_});
    return {fetched_.data() + message_sent_, write_size_ - message_sent_};
  }

  bool send_message(Instant now) {
    const std::span<std::byte> rest = rest_of_message();
    if (stamps_ && message_sent_ == 0) RequestStamps::write(rest.data(), now);
    const std::size_t sent =
        file_
            ? channel_.send_from(
                  file_.get(), static_cast<std::size_t>(rest.data() - pattern_.data()), rest.size())
            : channel_.send(rest);
    offset_ += sent;
    count_bytes(sent);
    message_sent_ += sent;
    if (message_sent_ < write_size_) return false;
    message_sent_ = 0;
    is_fetched_ = false;
    return true;
  }

  DataChannel& channel_;
  std::size_t size_;
  std::size_t write_size_ = size_;
  bool verify_;
  bool paced_;
  bool stamps_;
  Buffer pattern_;
  /// With --zero-copy, it holds the pattern too. It is the sending thread's, whose descriptors are
  /// its own.
  Descriptor file_;
  Buffer fetched_;
  bool is_fetched_ = false;
  std::uint64_t offset_ = 0;
  std::size_t message_sent_ = 0;

  bool warming_up_;
  std::uint64_t warmup_left_;
  std::uint64_t block_left_ = 0;
  std::uint64_t length_ = 0;
  Bytes length_left_;
};

}  // namespace

std::uint64_t writer_bytes(const Flow& flow, bool datagrams, const Placement& place) {
  const std::uint64_t each_send = datagrams ? flow.size * flow.batch : flow.size;
  if (place.on_gpu()) return PayloadPattern::period + 2 * each_send;
  return PayloadPattern::period + flow.size + (datagrams ? each_send : 0) +
         (flow.zero_copy ? file_size(flow.size) : 0);
}

std::unique_ptr<MessageWriter> make_datagram_writer(DataChannel& channel, const Flow& flow,
                                                    std::uint32_t tag, const Placement& place) {
  return std::make_unique<DatagramWriter>(channel, flow, tag, place);
}

std::unique_ptr<MessageWriter> make_stream_writer(DataChannel& channel, const Flow& flow,
                                                  std::optional<std::uint64_t> warmup_limit,
                                                  const Placement& place) {
  return std::make_unique<StreamWriter>(channel, flow, warmup_limit, place);
}

}  // namespace weir::link
