#include "link/transports/staged_channel.hpp"

#include <algorithm>

#include "link/kind/keys.hpp"
#include "link/memory/buffer.hpp"

namespace weir::link {
namespace {

/// It names no descriptor(), since its thread needs the driver's too.
class StagedChannel final : public DataChannel {
 public:
  StagedChannel(std::unique_ptr<DataChannel> inner, const ChannelSetup& lane)
      : inner_(std::move(inner)), place_(lane.place), reads_back_(lane.verify || lane.echoes) {
    if (lane.receives) make_room(staging_bytes(lane) / 2);
  }

  std::span<const Bytes> receive(ReadLimit limit) override {
    const std::span<const Bytes> pieces = inner_->receive(limit);
    if (pieces.empty()) return pieces;
    std::size_t size = 0;
    for (const Bytes piece : pieces) size += piece.size();
    if (size > pinned_.size()) make_room(2 * size);

    // Each copy to the GPU costs microseconds, so scattered pieces are gathered first.
    whole_ = pieces.front();
    if (pieces.size() > 1) {
      std::byte* end = pinned_.data();
      for (const Bytes piece : pieces) end = std::ranges::copy(piece, end).out;
      whole_ = {pinned_.data(), size};
    }
    on_gpu_.write(0, whole_);
    if (reads_back_) {
      on_gpu_.read(0, {pinned_.data(), size});
      whole_ = {pinned_.data(), size};
    }
    return {&whole_, 1};
  }

  std::size_t send(Bytes messages) override { return inner_->send(messages); }
  std::size_t send_from(int file, std::size_t offset, std::size_t size) override {
    return inner_->send_from(file, offset, size);
  }
  void wait(Await what, Seconds timeout) override { inner_->wait(what, timeout); }
  void finish_sending() override { inner_->finish_sending(); }
  [[nodiscard]] bool ended() const override { return inner_->ended(); }
  [[nodiscard]] ChannelCounters counters() const override { return inner_->counters(); }
  void greet() override { inner_->greet(); }
  bool heard_peer() override { return inner_->heard_peer(); }
  [[nodiscard]] const char* fault() const override { return inner_->fault(); }
  Glance glance() override { return inner_->glance(); }
  void hurry(Seconds patience) override { inner_->hurry(patience); }
  void drop_unsent() override { inner_->drop_unsent(); }

 private:
  void make_room(std::size_t size) {
    pinned_ = Buffer::on_host(size, place_);
    on_gpu_ = Buffer{size, place_};
  }

  std::unique_ptr<DataChannel> inner_;
  Placement place_;
  /// What is checked or sent back must be what the GPU holds.
  bool reads_back_;
  Buffer pinned_;
  Buffer on_gpu_;
  Bytes whole_;
};

}  // namespace

Fields describe_gpu(const Placement& place, std::string_view path) {
  Fields fields;
  if (!place.on_gpu()) return fields;
  link_keys().client.gpu.set(fields, std::string{Gpu::numbered(place.gpu).name()});
  link_keys().client.gpu_path.set(fields, std::string{path});
  return fields;
}

std::uint64_t staging_bytes(const ChannelSetup& lane) {
  return lane.place.on_gpu() ? 2 * std::max<std::size_t>(lane.size * lane.batch, 1 << 20) : 0;
}

std::unique_ptr<DataChannel> stage_to_gpu(std::unique_ptr<DataChannel> channel,
                                          const ChannelSetup& lane) {
  if (!lane.place.on_gpu()) return channel;
  return std::make_unique<StagedChannel>(std::move(channel), lane);
}

}  // namespace weir::link
