/// The pipelines of this process, and where their reports go. Any thread may call it.
#pragma once

#include <unistd.h>

#include "session.hpp"

namespace weir::gstreamer {

class Sessions {
 public:
  explicit Sessions(Settings settings) : settings_(std::move(settings)) {}

  void start(GstElement* pipeline);
  /// Of the pipeline that is or holds `object`; null if that has not started.
  std::shared_ptr<Session> find(GstObject* object);
  /// Reports on it.
  void finish(GstElement* pipeline);
  /// For an application that exits with its pipelines running.
  void finish_all();

 private:
  void deliver(Run run);

  Settings settings_;
  int process_ = ::getpid();
  std::mutex mutex_;
  std::map<void*, std::shared_ptr<Session>> running_;
  /// Guards the runs, and their file.
  std::mutex output_mutex_;
  std::vector<Run> runs_;
};

}  // namespace weir::gstreamer
