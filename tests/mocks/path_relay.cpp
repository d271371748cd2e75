// One way of a long, faulty path, for kernels without netem: it reads packets from a tun device,
// and writes them back to it later, or never.
//
//     path_relay DEVICE DELAY LOSS REORDERED HELD POLICED_RATE BUCKET SEED
//
// Times are in seconds, LOSS and REORDERED are shares, and the policer's figures are in bytes, with
// a rate of 0 for none. It prints "ready", and runs until its input ends.

#include <fcntl.h>
#include <linux/if.h>
#include <linux/if_tun.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <deque>
#include <random>
#include <string>

namespace {

/// The length of the virtio header, which lets TCP's large buffers pass whole.
constexpr std::size_t header_bytes = 10;
/// Under traffic the relay works in rounds this far apart, since a wake-up for each packet would
/// cost more than the packet. It is also the most that a delay is out by.
constexpr double round_seconds = 150e-6;

struct Faults {
  double delay;
  double loss;
  double reordered;
  /// How much longer a reordered packet takes.
  double held;
  double policed_rate;
  double bucket;

  [[nodiscard]] bool fall_on_packets() const { return loss + reordered + policed_rate > 0; }
};

double now_seconds() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

timespec as_timespec(double seconds) {
  const auto nanoseconds = static_cast<long>(std::max(seconds, 0.0) * 1e9);
  return {nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
}

int open_tun(const std::string& name, bool whole_buffers) {
  const int tun = open("/dev/net/tun", O_RDWR | O_NONBLOCK);
  ifreq request{};
  name.copy(request.ifr_name, IFNAMSIZ - 1);
  request.ifr_flags = IFF_TUN | IFF_NO_PI | IFF_VNET_HDR;
  const unsigned offloads = TUN_F_CSUM | (whole_buffers ? TUN_F_TSO4 | TUN_F_TSO6 : 0);
  if (tun < 0 || ioctl(tun, TUNSETIFF, &request) != 0 || ioctl(tun, TUNSETOFFLOAD, offloads) != 0) {
    std::perror("cannot make a tun device");
    std::exit(1);
  }
  return tun;
}

class Relay {
 public:
  Relay(const std::string& device, const Faults& faults, unsigned long seed)
      : faults_(faults), tun_(open_tun(device, !faults.fall_on_packets())), random_(seed) {}

  void run() {
    for (bool is_wanted = true; is_wanted;) {
      const bool came = take();
      const double due = std::min(release(usual_), release(held_));
      is_wanted = wait(came ? round_seconds : std::max(due, round_seconds), !came);
    }
  }

 private:
  struct Packet {
    double due;
    std::string bytes;
  };

  bool happens(double share) { return share > 0 && std::bernoulli_distribution{share}(random_); }

  bool conforms(double bytes, double now) {
    if (faults_.policed_rate == 0) return true;
    tokens_ = std::min(faults_.bucket, tokens_ + (now - filled_) * faults_.policed_rate);
    filled_ = now;
    if (tokens_ < bytes) return false;
    tokens_ -= bytes;
    return true;
  }

  /// Reads all that has come. False if nothing had.
  bool take() {
    bool came = false;
    for (ssize_t got = 0; (got = read(tun_, buffer_.data(), buffer_.size())) > 0; came = true) {
      const auto size = static_cast<std::size_t>(got);
      const double now = now_seconds();
      if (happens(faults_.loss) || !conforms(static_cast<double>(size - header_bytes), now))
        continue;
      const bool is_held = happens(faults_.reordered);
      (is_held ? held_ : usual_)
          .push_back({now + faults_.delay + (is_held ? faults_.held : 0), {buffer_.data(), size}});
    }
    return came;
  }

  /// Writes what is due, and returns the time until the next.
  double release(std::deque<Packet>& queue) const {
    const double now = now_seconds();
    for (; !queue.empty() && queue.front().due <= now; queue.pop_front()) {
      const std::string& bytes = queue.front().bytes;
      if (write(tun_, bytes.data(), bytes.size()) < 0) std::perror("cannot pass a packet on");
    }
    return queue.empty() ? 1 : queue.front().due - now_seconds();
  }

  /// False once the input has ended.
  [[nodiscard]] bool wait(double seconds, bool or_for_packet) const {
    std::array<pollfd, 2> watched{{{STDIN_FILENO, POLLIN, 0}, {tun_, POLLIN, 0}}};
    const timespec timeout = as_timespec(seconds);
    ppoll(watched.data(), or_for_packet ? 2 : 1, &timeout, nullptr);
    return watched[0].revents == 0;
  }

  Faults faults_;
  int tun_;
  std::mt19937_64 random_;
  std::string buffer_ = std::string(1 << 17, '\0');
  /// Each has one delay, and so is in the order in which it falls due.
  std::deque<Packet> usual_;
  std::deque<Packet> held_;
  double tokens_ = 0;
  double filled_ = 0;
};

}  // namespace

int main(int count, char** words) {
  if (count != 9) {
    std::fputs("usage: path_relay DEVICE DELAY LOSS REORDERED HELD RATE BUCKET SEED\n", stderr);
    return 2;
  }
  const auto number = [&](int index) { return std::strtod(words[index], nullptr); };
  Relay relay(words[1], {number(2), number(3), number(4), number(5), number(6), number(7)},
              std::strtoul(words[8], nullptr, 10));
  std::puts("ready");
  std::fflush(stdout);
  relay.run();
}
