/// Finds the locks that workers wait for inside their items, with no help from the program.
///
/// The kernel shows the word that a sleeping thread waits on, and a mutex of glibc's has the number
/// of its holder next to that word. Both are sampled: each look stands for the time since the last.
#pragma once

#include <map>
#include <set>
#include <span>
#include <vector>

#include "host/proc.hpp"
#include "pipeline/observation.hpp"
#include "pipeline/probes/meter.hpp"

namespace weir::probes {

class LockWatch {
 public:
  struct Subject {
    const WorkerMeter* worker;
    std::size_t stage;
    int thread;
  };

  /// Ask at each tick. It is seldom so while no worker has waited of late.
  [[nodiscard]] bool is_due();
  /// `now` is on any clock.
  void look(std::span<const Subject> workers, Seconds now);

  /// The list only grows.
  [[nodiscard]] std::vector<pipeline::LockInfo> locks() const;
  void fill(pipeline::StageReading& reading, std::size_t stage) const;

 private:
  /// Something that a worker was seen to wait on.
  struct Word {
    std::uint64_t address = 0;
    int waits = 0;
    /// Of those: it looked like a lock; a worker held it.
    int contended = 0;
    int held = 0;
    /// Up to two of the threads that waited.
    std::set<int> waiters;
    std::map<std::size_t, pipeline::LockTimes> by_stage;

    [[nodiscard]] bool shows_holder() const { return 2 * held > waits; }
    [[nodiscard]] bool is_a_lock() const;
  };

  Word& word_at(std::uint64_t address);
  [[nodiscard]] const Subject* holder_of(const Word& word, std::span<const Subject> workers);
  void note_wait(const Subject& waiter, std::span<const Subject> workers, Seconds span);

  /// The locks come first.
  std::vector<Word> words_;
  std::size_t lock_count_ = 0;
  std::map<std::size_t, Seconds> thread_waits_;
  Descriptor memory_;
  /// By thread, for a few of those that have waited: its file "syscall", which is dear to open.
  std::map<int, host::ProcFile> calls_;
  std::optional<Seconds> looked_at_;
  /// Since a worker was last seen to wait.
  int calls_without_a_wait_ = 0;
};

}  // namespace weir::probes
