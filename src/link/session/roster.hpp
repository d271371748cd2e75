/// The clients that a server is measuring with.
#pragma once

#include <list>
#include <mutex>

#include <fmt/core.h>

#include <weir/error.hpp>

namespace weir::link {

class Roster {
 public:
  explicit Roster(std::uint64_t capacity) : capacity_(capacity) {}

  /// One client's place, held for as long as its run lasts.
  class Place {
   public:
    /// Throws MeasureError if the server is full.
    explicit Place(Roster& roster) : roster_(roster) {
      const std::scoped_lock lock(roster.mutex_);
      if (roster.shared_.size() >= roster.capacity_) {
        throw MeasureError(fmt::format("it is busy, at its --max-clients of {}; try again later",
                                       roster.capacity_));
      }
      for (bool& other : roster.shared_) other = true;
      shared_ = roster.shared_.insert(roster.shared_.end(), !roster.shared_.empty());
    }
    Place(const Place&) = delete;
    Place& operator=(const Place&) = delete;
    ~Place() {
      const std::scoped_lock lock(roster_.mutex_);
      roster_.shared_.erase(shared_);
    }

    /// Another client has had a place at some time while this one has.
    [[nodiscard]] bool was_shared() const {
      const std::scoped_lock lock(roster_.mutex_);
      return *shared_;
    }

   private:
    Roster& roster_;
    std::list<bool>::iterator shared_;
  };

 private:
  std::uint64_t capacity_;
  std::mutex mutex_;
  std::list<bool> shared_;
};

}  // namespace weir::link
