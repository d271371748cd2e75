/// What a server admits: the transports and memory that its operator allows beyond sockets and
/// ordinary pages, and as many clients as its places and its memory can hold.
#pragma once

#include <atomic>
#include <list>
#include <mutex>

#include "link/plan.hpp"

namespace weir::link {

/// The names in lower case. It loads their plug-ins and opens the GPU, so that what is missing
/// shows at the start. Throws InputError or MeasureError.
std::vector<std::string> prepare_allowed(const std::vector<std::string>& names,
                                         const DeviceOptions& device);
/// Throws InputError or MeasureError unless one of the allowed transports has that device.
void check_device(const std::vector<std::string>& allowed, const DeviceOptions& device);

/// Throws InputError. It loads nothing, so it comes before any other look at a client's plan.
void check_allowed(const Plan& plan, const std::vector<std::string>& allowed);

/// The longest message that a server takes from a client whose run has so many lanes. The longest
/// plan has 15 KiB, and each lane has an address.
std::size_t client_message_limit(std::size_t lanes);

/// The most that the server allocates for a plan that has passed check_plan().
std::uint64_t server_bytes(const Plan& plan);

class Admission {
 public:
  explicit Admission(const ServerLimits& limits);

  /// One client's place and memory, held for as long as its run lasts.
  class Ticket {
   public:
    /// Throws InputError if so many bytes are over the cap, and MeasureError if the server is busy.
    Ticket(Admission& admission, std::uint64_t bytes);
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;
    ~Ticket();

    /// Another client has had a ticket at some time while this one has.
    [[nodiscard]] bool was_shared() const { return shared_; }

   private:
    Admission& admission_;
    std::uint64_t bytes_;
    std::atomic<bool> shared_ = false;
  };

 private:
  std::uint64_t max_clients_;
  std::uint64_t max_bytes_;
  std::mutex mutex_;
  std::list<Ticket*> tickets_;
  std::uint64_t bytes_taken_ = 0;
};

}  // namespace weir::link
