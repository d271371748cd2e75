#include <weir/run.hpp>

#include <cmath>

namespace weir {

std::string_view to_string(Status status) {
  return status == Status::valid ? "valid" : status == Status::invalid ? "invalid" : "failed";
}

std::string_view to_string(Better better) {
  return better == Better::higher ? "higher" : better == Better::lower ? "lower" : "neither";
}

void Metrics::set(std::string_view key, Value number, Better better) {
  if (!std::isfinite(number.number())) return set_absent(key, "it was not a finite number");
  values_[key] = std::move(number);
  absent_.erase(key);
  if (better != Better::neither) better_[key] = better;
}

void Metrics::set_absent(std::string_view key, std::string reason) {
  absent_[key] = std::move(reason);
}

std::optional<double> Metrics::number(std::string_view key) const {
  if (const Value* value = values_.find(key)) return value->number();
  return std::nullopt;
}

void invalidate(Run& run, std::string reason) {
  if (run.status == Status::valid) run.status = Status::invalid;
  run.notes.insert(run.notes.begin(), std::move(reason));
}

}  // namespace weir
