/// What is behind a weir::Suite.
#pragma once

#include <weir/bench.hpp>

#include "micro/session/session.hpp"

namespace weir {

struct Suite::State {
  struct Entry {
    detail::Settings settings;
    std::unique_ptr<detail::Body> body;
  };

  explicit State(micro::Options options) : session(std::move(options)) {}

  void measure(const Entry& entry, micro::CaseMeasurement& measurement) const;

  micro::Session session;
  std::vector<Entry> entries;
  std::unique_ptr<detail::Hook> before;
  std::unique_ptr<detail::Hook> after;

  /// The names that compare() was given, baseline first.
  std::vector<std::pair<std::string, std::string>> compared;
  /// Set by compare(), which is of a higher layer. It throws InputError if a name is no case's.
  std::function<micro::Session::FollowUp(std::span<const micro::Case>)> plan_comparisons;
};

}  // namespace weir
