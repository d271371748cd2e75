#include "profile/trace.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "profile/kind/keys.hpp"
#include "report/json.hpp"

namespace weir::profile {
namespace {

using namespace watch;

struct Track {
  int process = 0;
  int thread = 0;
};

/// No process has this number.
constexpr Track path_track{1 << 30, 1 << 30};

class TraceWriter {
 public:
  explicit TraceWriter(const Recording& recording)
      : tree_(recording.tree),
        start_(recording.windows.empty() ? 0 : recording.windows.front().start) {
    name(path_track, "Critical path", "Critical path");
  }

  void add_path(const Findings& findings) {
    for (const PathStretch& stretch : findings.path) {
      slice(path_track, stretch.start, stretch.end,
            json::write(findings.jobs.all[stretch.job].name + ": " +
                        text_of(stretch.activity, stretch.function)));
    }
  }

  void add_thread(const Window& window, const ThreadRecord& thread) {
    const Track track{thread.process, thread.id};
    name(track, thread.program, thread.name);
    std::span samples{thread.samples};
    Nanos time = thread.start;
    for (const Pause& pause : thread.pauses) {
      run(track, std::exchange(time, pause.end), pause.start, samples);
      const Nanos woken = std::clamp(pause.woken, pause.start, pause.end);
      slice(track, pause.start, woken,
            quoted(Activity::unexplained, tree_.own_function(pause.site.stack)));
      slice(track, woken, pause.end, quoted(Activity::none, no_function));
      if (pause.waker != Waker::thread) continue;
      const ThreadRecord& waker = window.threads[pause.waker_thread];
      ++arrows_;
      event({waker.process, waker.id}, pause.woken - 1,
            fmt::format(R"("ph":"s","cat":"wake","name":"wakes","id":{})", arrows_));
      event(track, pause.end,
            fmt::format(R"("ph":"f","cat":"wake","name":"wakes","id":{})", arrows_));
    }
    run(track, time, thread.end, samples);
  }

  std::string finish() {
    // The last comma and line end.
    text_.resize(text_.size() - 2);
    return std::move(text_ += "\n]}\n");
  }

 private:
  [[nodiscard]] std::string text_of(Activity activity, FunctionId function) const {
    const std::string& name = tree_.functions[function].name;
    if (activity == Activity::cpu) return name.empty() ? "runs" : name;
    const std::string wait = activity == Activity::unexplained
                                 ? "waits"
                                 : fmt::format("waits for {}", awaited_in(activity));
    return join_known({wait, name}, " in ");
  }

  const std::string& quoted(Activity activity, FunctionId function) {
    std::string& text = quoted_[{activity, function}];
    if (text.empty()) text = json::write(text_of(activity, function));
    return text;
  }

  void event(Track track, Nanos time, std::string_view fields) {
    const Nanos since = std::max<Nanos>(time - start_, 0);
    fmt::format_to(std::back_inserter(text_), "{{\"pid\":{},\"tid\":{},\"ts\":{}.{:03},{}}},\n",
                   track.process, track.thread, since / microsecond, since % microsecond, fields);
  }

  void name(Track track, const std::string& program, const std::string& thread) {
    const auto label = [&](const char* what, const std::string& text) {
      event(track, start_,
            fmt::format(R"("ph":"M","name":"{}","args":{{"name":{}}})", what, json::write(text)));
    };
    label("thread_name", thread);
    if (track.thread == track.process) label("process_name", program);
  }

  void slice(Track track, Nanos start, Nanos end, std::string_view quoted_name) {
    if (end <= start) return;
    event(track, start,
          fmt::format(R"("ph":"X","dur":{}.{:03},"name":{})", (end - start) / microsecond,
                      (end - start) % microsecond, quoted_name));
  }

  /// A slice lasts until the last of the samples in a row that have its function.
  void run(Track track, Nanos start, Nanos end, std::span<const StackSample>& samples) {
    FunctionId function = no_function;
    for (Nanos seen = start; !samples.empty() && samples.front().time <= end;) {
      const FunctionId next = tree_.own_function(samples.front().stack);
      if (next != function && function != no_function) {
        slice(track, std::exchange(start, seen), seen, quoted(Activity::cpu, function));
      }
      function = next;
      seen = std::max(samples.front().time, start);
      samples = samples.subspan(1);
    }
    slice(track, start, end, quoted(Activity::cpu, function));
  }

  const CallTree& tree_;
  Nanos start_;
  std::string text_ = fmt::format("{}\"traceEvents\":[\n", trace_opening);
  std::map<std::pair<Activity, FunctionId>, std::string> quoted_;
  std::uint64_t arrows_ = 0;
};

}  // namespace

std::string trace_of(const Recording& recording, const Findings& findings) {
  TraceWriter writer{recording};
  writer.add_path(findings);
  for (const Window& window : recording.windows) {
    for (const ThreadRecord& thread : window.threads) writer.add_thread(window, thread);
  }
  return writer.finish();
}

}  // namespace weir::profile
