// libFuzzer's way in to one target, which the build names.

#include <cstdint>
#include <ctime>
#include <fstream>
#include <vector>

#include "mutate.hpp"
#include WEIR_FUZZ_HEADER

namespace {

/// Of the processor, since a fuzzer on a busy machine may wait far longer than this.
constexpr std::clock_t most_time_for_an_input = 5 * CLOCKS_PER_SEC;

std::vector<std::string> words;

}  // namespace

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  for (const std::string_view argument : std::span{*argv, static_cast<std::size_t>(*argc)}) {
    if (!argument.starts_with("-dict=")) continue;
    std::ifstream dictionary{std::string{argument.substr(argument.find('=') + 1)}};
    for (std::string line; std::getline(dictionary, line);) {
      words.push_back(line.substr(1, line.size() - 2));
    }
  }
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t room, unsigned seed) {
  if (seed % 8 >= weir::fuzz::WEIR_FUZZ_TARGET::structured_eighths) {
    return LLVMFuzzerMutate(data, size, room);
  }
  std::mt19937 random(seed);
  std::string text(data, data + size);
  weir::fuzz::mutate(text, random, words);
  return text.copy(reinterpret_cast<char*>(data), room);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::clock_t start = std::clock();
  weir::fuzz::WEIR_FUZZ_TARGET::run({reinterpret_cast<const char*>(data), size});
  weir::fuzz::expect(std::clock() - start < most_time_for_an_input, "no input takes long");
  return 0;
}
