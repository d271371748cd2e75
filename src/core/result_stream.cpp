#include "core/result_stream.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <optional>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "core/text.hpp"

namespace weir {
namespace {

/// A program may start itself again, to change its libraries or its address layout.
constexpr const char* diversion_variable = "WEIR_RESULT_STREAM";

int result_descriptor = STDOUT_FILENO;

bool is_diverted() { return result_descriptor != STDOUT_FILENO; }

std::string identity_of(int descriptor) {
  struct stat file {};
  if (fstat(descriptor, &file) != 0) return "closed";
  return fmt::format("{}:{}", file.st_dev, file.st_ino);
}

/// It no longer fits once anybody has redirected either descriptor.
std::string describe_diversion(int moved) {
  return fmt::format("{} {} {}", moved, identity_of(moved), identity_of(STDOUT_FILENO));
}

std::optional<int> inherited_stream() {
  const char* value = std::getenv(diversion_variable);
  if (value == nullptr) return std::nullopt;
  const std::string_view told = value;
  const std::optional<int> moved = parse_number<int>(told.substr(0, told.find(' ')));
  return moved && told == describe_diversion(*moved) ? moved : std::nullopt;
}

}  // namespace

int result_stream() { return result_descriptor; }

void divert_stdout() {
  if (is_diverted()) return;
  const std::optional<int> inherited = inherited_stream();
  const int moved = inherited ? *inherited : fcntl(STDOUT_FILENO, F_DUPFD, STDERR_FILENO + 1);
  if (moved < 0) return;
  result_descriptor = moved;
  dup2(STDERR_FILENO, STDOUT_FILENO);
  setenv(diversion_variable, describe_diversion(moved).c_str(), 1);
}

void seal_result_stream() {
  unsetenv(diversion_variable);
  if (is_diverted()) fcntl(result_descriptor, F_SETFD, FD_CLOEXEC);
}

void restore_stdout() {
  unsetenv(diversion_variable);
  if (!is_diverted()) return;
  dup2(result_descriptor, STDOUT_FILENO);
  close(std::exchange(result_descriptor, STDOUT_FILENO));
}

void point_streams_at(int output, int errors) {
  dup2(errors, STDERR_FILENO);
  dup2(is_diverted() ? errors : output, STDOUT_FILENO);
  if (is_diverted()) dup3(output, result_descriptor, O_CLOEXEC);
}

LentStdout::LentStdout() { dup2(result_descriptor, STDOUT_FILENO); }

LentStdout::~LentStdout() {
  if (is_diverted()) dup2(STDERR_FILENO, STDOUT_FILENO);
}

}  // namespace weir
