#include "micro/session/program.hpp"

#include <fcntl.h>
#include <stdio_ext.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <iostream>

#include <fmt/format.h>

#include "core/printable.hpp"
#include "core/result_stream.hpp"
#include "host/proc.hpp"

namespace weir::micro {
namespace {

std::vector<std::string> read_words(const char* path) {
  std::ifstream file(path);
  std::vector<std::string> words;
  for (std::string word; std::getline(file, word, '\0');) words.push_back(word);
  return words;
}

struct ProgramStart {
  std::error_code ignored;
  std::string folder = std::filesystem::current_path(ignored);
  std::chrono::steady_clock::time_point time = std::chrono::steady_clock::now();
};

const ProgramStart first_state;

bool is_standard_stream(const std::string& link) {
  std::error_code ignored;
  return std::ranges::any_of(std::array{result_stream(), STDERR_FILENO}, [&](int stream) {
    return std::filesystem::equivalent(link, fmt::format("/proc/self/fd/{}", stream), ignored);
  });
}

std::string obstacle_in(int descriptor) {
  int listens = 0;
  socklen_t size = sizeof listens;
  if (getsockopt(descriptor, SOL_SOCKET, SO_ACCEPTCONN, &listens, &size) == 0 && listens != 0) {
    return "the program listens on a socket";
  }
  struct stat file {};
  const bool is_written = fstat(descriptor, &file) == 0 && S_ISREG(file.st_mode) &&
                          file.st_nlink > 0 && (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY;
  const std::string link = fmt::format("/proc/self/fd/{}", descriptor);
  if (!is_written || is_standard_stream(link)) return {};
  std::error_code ignored;
  return fmt::format("the program is writing \"{}\"",
                     printable(std::filesystem::read_symlink(link, ignored).filename().string()));
}

}  // namespace

std::vector<std::string> original_arguments() { return read_words("/proc/self/cmdline"); }
std::vector<std::string> original_variables() { return read_words("/proc/self/environ"); }

const std::string& original_folder() { return first_state.folder; }
Seconds program_age() { return std::chrono::steady_clock::now() - first_state.time; }

// stdio gives a stream its buffer at the first read.
bool has_read_input() { return __fbufsize(stdin) > 0 || std::cin.eof(); }

std::string obstacle_to_a_twin() {
  if (has_read_input() || lseek(STDIN_FILENO, 0, SEEK_CUR) > 0) return read_input;
  for (const int descriptor : host::numbers_in("/proc/self/fd")) {
    if (std::string obstacle = obstacle_in(descriptor); !obstacle.empty()) return obstacle;
  }
  return {};
}

}  // namespace weir::micro
