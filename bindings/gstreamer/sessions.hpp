/// The pipelines of this process, and where their reports go. Any thread may call it.
#pragma once

#include <unistd.h>

#include "session.hpp"

namespace weir::gstreamer {

class TraceSessions {
 public:
  explicit TraceSessions(TracerSettings settings) : settings_(std::move(settings)) {}

  void start(GstElement* pipeline);
  /// Of the pipeline that is or holds `object`; null if that has not started.
  std::shared_ptr<TraceSession> find(GstObject* object);
  /// Reports on it.
  void finish(GstElement* pipeline);
  /// For an application that exits with its pipelines running.
  void finish_all();

 private:
  void deliver(Run run);

  TracerSettings settings_;
  int process_ = ::getpid();
  std::mutex mutex_;
  std::map<void*, std::shared_ptr<TraceSession>> running_;
  /// Guards the runs, and their file.
  std::mutex output_mutex_;
  std::vector<Run> runs_;
};

/// Never destroyed, since streaming threads may outlive main(). Set before any hook is.
inline TraceSessions* sessions = nullptr;

}  // namespace weir::gstreamer
