/// Looks things up in a run of kind "pipeline".
#pragma once

#include <algorithm>
#include <stdexcept>
#include <string>

#include <weir/run.hpp>

namespace weir::pipeline {

inline const Fields& named(const Run& run, const char* list, const std::string& name) {
  for (const Value& entry : run.details.at(list).list()) {
    if (entry.fields().at("name").text() == name) return entry.fields();
  }
  throw std::out_of_range(name);
}

inline const Fields& stage_metrics(const Run& run, const std::string& name) {
  return named(run, "stages", name).at("metrics").fields();
}

inline const Fields& channel_metrics(const Run& run, const std::string& name) {
  return named(run, "channels", name).at("metrics").fields();
}

inline const Value& verdict_of(const Run& run, const char* key) {
  return run.details.at("verdict").fields().at(key);
}

/// "cpu parse", or "input".
inline std::string blame(const Run& run) {
  const Value& stage = verdict_of(run, "stage");
  return verdict_of(run, "limit").text() + (stage.is_null() ? "" : " " + stage.text());
}

/// With no subject, the first of its kind.
inline const Fields& what_if(const Run& run, const std::string& change,
                             const std::string& subject) {
  for (const Value& entry : run.details.at("what_if").list()) {
    const Fields& fields = entry.fields();
    if (fields.at("change").text() != change) continue;
    if (subject.empty()) return fields;
    if (fields.at(change == "deeper_queue" ? "channel" : "stage").text() == subject) return fields;
  }
  throw std::out_of_range(change + " " + subject);
}

inline double gain(const Run& run, const std::string& change, const std::string& subject = "") {
  return what_if(run, change, subject).at("gain_percent").number();
}

}  // namespace weir::pipeline
