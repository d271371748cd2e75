/// What a server admits: the transports and memory that its operator allows beyond sockets and
/// ordinary pages, and as many clients as its places and its memory can hold.
#pragma once

#include <atomic>
#include <condition_variable>
#include <list>
#include <mutex>

#include "link/plan.hpp"

namespace weir::link {

/// What --allow needs for the server to send to a multicast group, and so to others than its
/// client.
inline constexpr std::string_view multicast_permit = "multicast";

/// The names in lower case. It loads their plug-ins and opens the GPU, so that what is missing
/// shows at the start. Throws InputError or MeasureError.
std::vector<std::string> prepare_allowed(const std::vector<std::string>& names,
                                         const DeviceOptions& device);
/// Throws InputError or MeasureError unless one of the allowed transports has that device.
void check_device(const std::vector<std::string>& allowed, const DeviceOptions& device);

/// Throws InputError. It loads nothing, so it comes before any other look at a client's plan.
void check_allowed(const Plan& plan, const std::vector<std::string>& allowed);

/// A byte of JSON can become 20 bytes of Value, and a list that grows holds three times its size.
inline constexpr std::uint64_t parsed_bytes_per_byte = 64;

/// The longest message that a server takes from a client whose run has so many lanes. The longest
/// plan has 15 KiB, and each lane has an address.
std::size_t client_message_limit(std::size_t lanes);

/// The most that the server allocates for a plan that has passed check_plan().
std::uint64_t server_bytes(const Plan& plan);
/// What the kernel grants it for --socket-buffer, and a message for each connection of a pool.
/// Other buffers are counted as they fill.
std::uint64_t socket_bytes(const Plan& plan);

/// Whether a client that has sent so many bytes in `time` has broken the --max-rate.
bool is_over_rate(const ServerLimits& limits, std::uint64_t bytes, Seconds time);

/// The server is busy.
class NoPlace : public MeasureError {
 public:
  using MeasureError::MeasureError;
};

class Admission {
 public:
  explicit Admission(const ServerLimits& limits);

  struct Needs {
    std::uint64_t bytes = 0;
    std::uint64_t socket_bytes = 0;
    /// A device, or some of a few data ports.
    bool is_scarce = false;
  };

  /// One client's place and memory, held for as long as its run lasts.
  class Ticket {
   public:
    /// Silent clients make way for it. Throws InputError if it needs more than the cap, and
    /// NoPlace if the server is busy.
    Ticket(Admission& admission, Needs needs);
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;
    ~Ticket();

    /// Another client has had a ticket, and was not silent, at some time while this one has.
    [[nodiscard]] bool was_shared() const { return shared_; }
    /// Throws MeasureError if the client is silent, and another needs its place.
    void set_silent(bool is_silent);
    /// Counts what the kernel holds for its sockets now. False if that has passed the cap.
    bool fits(std::uint64_t kernel_bytes);

    [[nodiscard]] std::uint64_t bytes() const { return needs_.bytes + needs_.socket_bytes + more_; }

   private:
    /// These need the mutex. The first says why the server is too busy for this ticket, if it is.
    [[nodiscard]] std::string obstacle() const;
    void meet_others();

    Admission& admission_;
    Needs needs_;
    /// What its sockets hold beyond `needs_`.
    std::uint64_t more_ = 0;
    bool is_silent_ = false;
    bool must_go_ = false;
    std::atomic<bool> shared_ = false;
  };

 private:
  [[nodiscard]] std::uint64_t bytes_taken() const;

  std::uint64_t max_clients_;
  std::uint64_t max_bytes_;
  std::mutex mutex_;
  std::condition_variable freed_;
  std::list<Ticket*> tickets_;
};

}  // namespace weir::link
