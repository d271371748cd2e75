/// The two kinds of error that Weir throws. Each message names the cause and, where there is one,
/// the way out; it can be shown to a user as it is.
#pragma once

#include <stdexcept>

namespace weir {

/// The arguments or the input are wrong. The command exits with status 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The request was sound, but could not be carried out. The command exits with status 3.
class MeasureError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace weir
