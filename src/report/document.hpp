/// A run to and from the JSON that docs/results.md describes.
#pragma once

#include <weir/run.hpp>

namespace weir::report {

inline constexpr std::int64_t schema_version = 1;

Value store_run(const Run& run);

/// These throw InputError, which names the key.
Run load_run(const Fields& stored);
Status load_status(const Fields& run);

/// Puts the key in front of an error about its value.
template <class T>
T read_at(const Fields& parent, std::string_view key, T (Value::*read)() const) {
  const Value& value = parent.at(key);
  try {
    return (value.*read)();
  } catch (const InputError& error) {
    throw InputError('"' + std::string{key} + "\": " + error.what());
  }
}

}  // namespace weir::report
