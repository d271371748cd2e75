#include "compare/chosen_metric.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/require.hpp"

namespace weir::compare {
namespace {

std::string why_it_lacks(const Run& run, const std::string& typed) {
  const Keyed<std::string>& absent = run.metrics.absent();
  const auto key = stored_key(typed, [&](const auto& one) { return absent.find(one) != nullptr; });
  return key ? fmt::format("{} was not measured: {}.", *key, absent.at(*key))
             : fmt::format("It has no {}, only {}.", typed, metrics_in(run));
}

}  // namespace

std::optional<std::string> stored_key(const std::string& typed,
                                      const std::function<bool(const std::string&)>& exists) {
  for (const std::string& key : {typed, micro::count_key(typed)}) {
    if (exists(key)) return key;
  }
  return std::nullopt;
}

std::string metrics_in(const Run& run) {
  std::vector<std::string> keys;
  for (const auto& [key, value] : run.metrics.values()) keys.push_back(key);
  return join_known(keys);
}

Better better_way_of(const report::Measurement& one, const std::string& metric, Better chosen) {
  const Better way = chosen != Better::neither ? chosen : one.better_way(metric);
  require(way != Better::neither,
          fmt::format("say which way is better, with --metric {0}=lower or --metric {0}=higher",
                      metric));
  return way;
}

void take_metric(const Both<const Run*>& runs, const PairRequest& request, PairResult& pair) {
  const auto key = stored_key(request.metric, [&](const std::string& one) {
    return runs[0]->metrics.number(one) || runs[1]->metrics.number(one);
  });
  if (!key) {
    pair.outcome = PairResult::Outcome::skipped;
    pair.notes = {why_it_lacks(*runs[1], request.metric)};
    return;
  }
  for (const std::size_t side : {0U, 1U}) {
    const std::optional<double> figure = runs.at(side)->metrics.number(*key);
    if (!figure) {
      pair.outcome = PairResult::Outcome::failed;
      pair.notes = {fmt::format("In the {} build: {}", side_names.at(side),
                                why_it_lacks(*runs.at(side), *key))};
      return;
    }
    pair.costs.at(side).extras[*key] = *figure;
  }
  pair.basis = *key;
  pair.way = better_way_of(report::measurements_of({runs[0], 1}).at(0), *key, request.way);
}

}  // namespace weir::compare
