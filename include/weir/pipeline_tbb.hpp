/// Pipeline probes for oneTBB's queues, arenas and parallel_pipeline. Link your program with
/// oneTBB; Weir is not.
///
///     tbb::concurrent_bounded_queue<Frame> queue;
///     queue.set_capacity(8);
///     const weir::Channel frames = pipeline.channel("frames", weir::capacity_of(queue));
///
///     weir::push(out, queue, std::move(frame));   // in place of queue.push(std::move(frame))
///     weir::pop(in, queue, frame);                // in place of queue.pop(frame)
///
///     const weir::ArenaHelpers helpers{arena, pipeline.stage("detect")};
///
///     const weir::TbbFilters filters{pipeline, 8, {"read", "parse", "write"}};
///     tbb::parallel_pipeline(filters.tokens(), filters.make<void, Text>(serial, "read", read) &
///                                              filters.make<Text, Rows>(parallel, "parse", parse)
///                                              & filters.make<Rows, void>(serial, "write",
///                                              write));
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <oneapi/tbb/concurrent_queue.h>
#include <oneapi/tbb/parallel_pipeline.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_scheduler_observer.h>

#include <weir/error.hpp>
#include <weir/pipeline.hpp>

namespace weir {

/// For Pipeline::channel(): 0 if none was set.
template <class T, class A>
std::uint64_t capacity_of(const tbb::concurrent_bounded_queue<T, A>& queue) {
  const auto capacity = static_cast<std::uint64_t>(queue.capacity());
  // oneTBB's own "no limit" is as many items as there are addresses for.
  return capacity >= std::numeric_limits<std::size_t>::max() / 4 / sizeof(T) ? 0 : capacity;
}

// An attempt that fails leaves `item` as it was, so it can be forwarded again.

template <class T, class A, class Item>
void push(const Output& out, tbb::concurrent_bounded_queue<T, A>& queue, Item&& item,
          std::uint64_t bytes = 0) {
  out.push([&] { return queue.try_emplace(std::forward<Item>(item)); },
           [&] { queue.emplace(std::forward<Item>(item)); }, bytes);
}

template <class T, class A, class Item>
bool push_or_drop(const Output& out, tbb::concurrent_bounded_queue<T, A>& queue, Item&& item,
                  std::uint64_t bytes = 0) {
  return out.push_or_drop([&] { return queue.try_emplace(std::forward<Item>(item)); }, bytes);
}

template <class T, class A>
void pop(const Input& in, tbb::concurrent_bounded_queue<T, A>& queue, T& item) {
  in.pop([&] { return queue.try_pop(item); }, [&] { queue.pop(item); });
}

template <class T, class A>
bool try_pop(const Input& in, tbb::concurrent_bounded_queue<T, A>& queue, T& item) {
  return in.try_pop([&] { return queue.try_pop(item); });
}

template <class T, class A, class Item>
void push(const Output& out, tbb::concurrent_queue<T, A>& queue, Item&& item,
          std::uint64_t bytes = 0) {
  const StateScope scope = out.working();
  queue.emplace(std::forward<Item>(item));
  out.pushed(1, bytes);
}

/// For a loop that polls: see Input::try_pop().
template <class T, class A>
bool try_pop(const Input& in, tbb::concurrent_queue<T, A>& queue, T& item) {
  return in.try_pop([&] { return queue.try_pop(item); });
}

/// While it lives, the CPU time that oneTBB's threads spend in `arena` is billed to `stage`. Give
/// each stage an arena of its own.
class ArenaHelpers : private tbb::task_scheduler_observer {
 public:
  ArenaHelpers(tbb::task_arena& arena, Stage stage)
      : tbb::task_scheduler_observer(arena), stage_(stage) {
    observe(true);
  }
  ~ArenaHelpers() override { observe(false); }

 private:
  void on_scheduler_entry(bool is_tbb_thread) override {
    if (!is_tbb_thread) return;
    const std::scoped_lock lock(mutex_);
    helpers_.try_emplace(std::this_thread::get_id(), stage_);
  }
  void on_scheduler_exit(bool /*is_tbb_thread*/) override {
    const std::scoped_lock lock(mutex_);
    helpers_.erase(std::this_thread::get_id());
  }

  Stage stage_;
  std::mutex mutex_;
  std::map<std::thread::id, Helper> helpers_;
};

/// Makes the filters of a tbb::parallel_pipeline, with their probes. Each is a stage, and the
/// tokens are a channel from the last to the first. The filters are good while the Pipeline lives.
class TbbFilters {
 public:
  /// `names` are those of the filters, in order. Throws InputError for fewer than two, or no
  /// tokens.
  TbbFilters(Pipeline& pipeline, std::size_t tokens, std::vector<std::string> names)
      : tokens_(tokens), names_(std::move(names)) {
    if (names_.size() < 2 || tokens == 0) {
      throw InputError("a parallel_pipeline needs a token or more, and two filters or more");
    }
    inputs_.push_back(pipeline.channel("tokens of " + names_.front(), tokens));
    for (std::size_t at = 0; at < names_.size(); ++at) {
      stages_.push_back(pipeline.stage(names_[at], "oneTBB"));
      // Only the tokens limit how many items wait for a filter.
      if (at > 0) inputs_.push_back(pipeline.channel(names_[at - 1] + " → " + names_[at], 0));
    }
    Worker{stages_.back()}.output(inputs_.front()).pushed(tokens);
  }

  [[nodiscard]] std::size_t tokens() const { return tokens_; }

  /// In place of tbb::make_filter(). Throws InputError if `name` is none of the names.
  template <class In, class Out, class Body>
  [[nodiscard]] tbb::filter<In, Out> make(tbb::filter_mode mode, std::string_view name,
                                          Body body) const {
    const auto at = static_cast<std::size_t>(std::ranges::find(names_, name) - names_.begin());
    if (at == names_.size()) throw InputError("there is no filter \"" + std::string{name} + '"');
    const Place place{stages_[at], inputs_[at], inputs_[(at + 1) % inputs_.size()]};
    if constexpr (std::is_void_v<In>) {
      return {mode, [place, body](tbb::flow_control& control) -> Out {
                const Turn turn{place, &control};
                return std::invoke(body, control);
              }};
    } else {
      // NOLINTNEXTLINE(performance-unnecessary-value-param): the body may take it over.
      return {mode, [place, body](In item) -> Out {
                const Turn turn{place};
                return std::invoke(body, std::move(item));
              }};
    }
  }

 private:
  struct Place {
    Stage stage;
    Channel input;
    Channel output;
  };

  /// One call of a filter. That which stops the flow has no item.
  class Turn {
   public:
    explicit Turn(const Place& place, const tbb::flow_control* control = nullptr)
        : control_(control),
          worker_(place.stage.worker()),
          input_(worker_.input(place.input)),
          output_(worker_.output(place.output)),
          item_(worker_.item()) {
      if (control == nullptr) input_.popped();
    }
    ~Turn() {
      // A flow_control is one private flag, and has no other way to read it.
      if (control_ != nullptr && std::bit_cast<bool>(*control_)) {
        item_.set_count(0);
        return;
      }
      if (control_ != nullptr) input_.popped();
      output_.pushed();
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;

   private:
    const tbb::flow_control* control_;
    Worker& worker_;
    Input input_;
    Output output_;
    ItemScope item_;
  };

  std::size_t tokens_;
  std::vector<std::string> names_;
  std::vector<Stage> stages_;
  std::vector<Channel> inputs_;
};

}  // namespace weir
