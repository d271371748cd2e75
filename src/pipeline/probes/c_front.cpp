// The C front: <weir/pipeline.h>.

#include <weir/pipeline.h>

#include <cstring>
#include <limits>
#include <map>

#include <weir/pipeline.hpp>
#include <weir/report.hpp>

#include "core/c_calls.hpp"
#include "host/streams.hpp"
#include "pipeline/probes/registry.hpp"

namespace probes = weir::probes;

struct weir::probes::CFront {
  static StageEntry& entry(Stage stage) { return *stage.entry_; }
  static ChannelEntry& entry(Channel channel) { return *channel.entry_; }
  static weir_worker* handle(Worker& worker) { return worker.hot_; }
};

// NOLINTBEGIN(readability-identifier-naming): these are the C API's names.
struct weir_stage {
  weir_pipeline* owner;
  weir::Stage stage;
};

struct weir_channel {
  weir_pipeline* owner;
  weir::Channel channel;
};

struct weir_helper {
  weir::Helper helper;
};

struct weir_pipeline {
  /// Absent if it could not be opened.
  std::optional<weir::Pipeline> pipeline;
  weir::KeptError error;

  std::mutex mutex;
  std::map<std::string, weir_stage> stages;
  std::map<std::string, weir_channel> channels;
};
// NOLINTEND(readability-identifier-naming)

namespace {

template <class Work>
auto pipeline_call(weir_pipeline* owner, Work work) noexcept {
  const auto bound = [&] { return work(*owner->pipeline); };
  const bool is_open = owner != nullptr && owner->pipeline;
  return is_open ? owner->error.guard(bound) : decltype(bound())();
}

std::string text_or_empty(const char* text) { return text != nullptr ? text : ""; }

weir::PipelineOptions translated(const weir_pipeline_options& given) {
  weir::PipelineOptions options{.console = given.silent == 0,
                                .file = text_or_empty(given.file),
                                .report_every = weir::Seconds{given.report_every},
                                .stall_after = weir::Seconds{given.stall_after},
                                .stall_signal = given.stall_signal,
                                .sample_busy_stages = given.sample_busy_stages >= 0};
  if (given.sampling_interval != 0)
    options.sampling_interval = weir::Seconds{given.sampling_interval};
  if (given.on_stall != nullptr) {
    options.on_stall = [given](const std::string& report) {
      given.on_stall(report.c_str(), given.on_stall_data);
    };
  }
  return options;
}

/// It is never due, so its probes never call the library.
weir_worker* or_unmeasured(weir_worker* worker) {
  thread_local weir_worker unmeasured{.due = std::numeric_limits<std::uint64_t>::max()};
  return worker != nullptr ? worker : &unmeasured;
}

probes::WorkerEntry* c_entry_of(weir_worker* worker) {
  const bool is_real = worker != nullptr && worker->working != nullptr;
  return is_real ? static_cast<probes::WorkerEntry*>(worker) : nullptr;
}

weir_port open_port(weir_worker* worker, weir_channel* channel, probes::Activity wait) {
  probes::WorkerEntry* const entry = c_entry_of(worker);
  if (entry != nullptr && channel != nullptr) {
    weir_account* const account = channel->owner->error.guard([&] {
      return &entry->registry->port(*entry, probes::CFront::entry(channel->channel), wait);
    });
    if (account != nullptr) return {worker, account};
  }
  // A wait on it leaves a real worker idle, and what it counts is never read.
  thread_local weir_account unread{};
  return {or_unmeasured(worker), entry != nullptr ? worker->idle : &unread};
}

void set_parameter(weir_pipeline* owner, const char* name, const weir::Value& value) {
  pipeline_call(owner, [&](weir::Pipeline& pipeline) {
    pipeline.configure(weir::given(name, "a parameter's name"), value);
  });
}

}  // namespace

weir_pipeline*(weir_pipeline_open)(const char* name, const weir_pipeline_options* options) {
  return weir_pipeline_open_sized(
      name, options, offsetof(weir_pipeline_options, sample_busy_stages) + sizeof(int));
}

weir_pipeline* weir_pipeline_open_sized(const char* name, const weir_pipeline_options* options,
                                        size_t size) {
  auto* const owner = new (std::nothrow) weir_pipeline;
  if (owner == nullptr) return nullptr;
  owner->error.guard([&] {
    owner->pipeline.emplace(text_or_empty(name), translated(weir::given_options(options, size)));
  });
  return owner;
}

weir_stage* weir_pipeline_stage(weir_pipeline* pipeline, const char* name, const char* pool) {
  return pipeline_call(pipeline, [&](weir::Pipeline& open) {
    const weir_stage stage{pipeline, open.stage(text_or_empty(name), text_or_empty(pool))};
    const std::scoped_lock lock(pipeline->mutex);
    return &pipeline->stages.try_emplace(name, stage).first->second;
  });
}

weir_channel* weir_pipeline_channel(weir_pipeline* pipeline, const char* name, uint64_t capacity) {
  return pipeline_call(pipeline, [&](weir::Pipeline& open) {
    const weir_channel channel{pipeline, open.channel(text_or_empty(name), capacity)};
    const std::scoped_lock lock(pipeline->mutex);
    return &pipeline->channels.try_emplace(name, channel).first->second;
  });
}

void weir_pipeline_integer_parameter(weir_pipeline* pipeline, const char* name, int64_t value) {
  set_parameter(pipeline, name, value);
}

void weir_pipeline_real_parameter(weir_pipeline* pipeline, const char* name, double value) {
  set_parameter(pipeline, name, value);
}

void weir_pipeline_text_parameter(weir_pipeline* pipeline, const char* name, const char* value) {
  set_parameter(pipeline, name, text_or_empty(value));
}

void weir_pipeline_report(weir_pipeline* pipeline) {
  pipeline_call(pipeline, [](weir::Pipeline& open) { open.report(); });
}

char* weir_pipeline_json(weir_pipeline* pipeline) {
  return pipeline_call(
      pipeline, [](weir::Pipeline& open) { return strdup(weir::to_json(open.result()).c_str()); });
}

char* weir_pipeline_stall_report(weir_pipeline* pipeline) {
  return pipeline_call(pipeline,
                       [](weir::Pipeline& open) { return strdup(open.stall_report().c_str()); });
}

int weir_pipeline_find_spin_waits(weir_pipeline* pipeline, double seconds) {
  return pipeline_call(pipeline, [&](weir::Pipeline& open) {
    return static_cast<int>(open.find_spin_waits(weir::Seconds{seconds}).size());
  });
}

int weir_pipeline_status(const weir_pipeline* pipeline) { return weir::status_of(pipeline); }

const char* weir_pipeline_error(weir_pipeline* pipeline) { return weir::message_of(pipeline); }

int weir_pipeline_close(weir_pipeline* pipeline) {
  const std::unique_ptr<weir_pipeline> owned(pipeline);
  pipeline_call(pipeline, [](weir::Pipeline& open) { open.finish(); });
  if (pipeline != nullptr) pipeline->pipeline.reset();
  if (const char* error = weir_pipeline_error(pipeline)) weir::host::complain(error);
  return weir::status_of(pipeline);
}

weir_worker* weir_worker_open(weir_stage* stage) {
  if (stage == nullptr) return or_unmeasured(nullptr);
  probes::StageEntry& entry = probes::CFront::entry(stage->stage);
  return or_unmeasured(
      stage->owner->error.guard([&] { return entry.registry.open_worker(entry); }));
}

void weir_worker_close(weir_worker* worker) {
  if (probes::WorkerEntry* entry = c_entry_of(worker)) probes::ProbeRegistry::close_worker(entry);
}

weir_worker* weir_stage_worker(weir_stage* stage) {
  if (stage == nullptr) return or_unmeasured(nullptr);
  return or_unmeasured(
      stage->owner->error.guard([&] { return probes::CFront::handle(stage->stage.worker()); }));
}

weir_port weir_worker_input(weir_worker* worker, weir_channel* channel) {
  return open_port(worker, channel, probes::Activity::starved);
}

weir_port weir_worker_output(weir_worker* worker, weir_channel* channel) {
  return open_port(worker, channel, probes::Activity::blocked);
}

weir_helper* weir_helper_begin(weir_stage* stage) {
  if (stage == nullptr) return nullptr;
  return stage->owner->error.guard([&] { return new weir_helper{weir::Helper{stage->stage}}; });
}

void weir_helper_end(weir_helper* helper) { delete helper; }

void weir_stage_set_wake_flags(weir_stage* stage, int queued, int wake_pending) {
  if (stage != nullptr) stage->stage.set_wake_flags(queued != 0, wake_pending != 0);
}
