#include "micro/session/program.hpp"

#include <filesystem>
#include <fstream>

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

}  // namespace

std::vector<std::string> original_arguments() { return read_words("/proc/self/cmdline"); }
std::vector<std::string> original_variables() { return read_words("/proc/self/environ"); }

const std::string& original_folder() { return first_state.folder; }
Seconds program_age() { return std::chrono::steady_clock::now() - first_state.time; }

}  // namespace weir::micro
