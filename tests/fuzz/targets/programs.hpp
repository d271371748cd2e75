/// Programs and libraries, as a profile and a comparison read them. An input is damage to a real
/// one: on each line, a place in thousandths of the file, so many bytes on, and a byte to put
/// there.
#pragma once

#include <fcntl.h>

#include <fstream>
#include <sstream>

#include "compare/layout/code_map.hpp"
#include "memory_file.hpp"
#include "oracle.hpp"
#include "watch/stacks/code_file.hpp"

namespace weir::fuzz::programs {

inline constexpr unsigned structured_eighths = 3;

inline std::string damaged(std::string_view input) {
  std::ostringstream whole;
  whole << std::ifstream{"/bin/true"}.rdbuf();
  std::string bytes = whole.str();
  std::istringstream words{std::string{input}};
  for (std::size_t share = 0, offset = 0, byte = 0; words >> share >> offset >> byte;) {
    bytes[(share % 1000 * bytes.size() / 1000 + offset) % bytes.size()] = static_cast<char>(byte);
  }
  return bytes;
}

inline void read_for_stacks(const std::string& path, std::size_t size) {
  watch::CodeFile code{path, watch::ElfFile::open(Descriptor{open(path.c_str(), O_RDONLY)})};
  for (std::uint64_t offset = 0; offset < size; offset += size / 64) {
    const std::uint64_t address = code.address_at(offset);
    expect(code.function_at(address).start <= address, "a function begins before its code");
    code.rule_at(address);
    code.lines_at(address);
    (void)code.code_around(address);
  }
}

inline void read_for_layout(const std::string& path) try {
  const compare::layout::CodeMap map{path};
  compare::layout::ImageAddress last = 0;
  for (const auto& function : map.functions) {
    expect(function.start >= std::exchange(last, function.end), "functions follow one another");
    expect(function.code.size() == function.end - function.start, "a function has all its bytes");
  }
} catch (const compare::layout::CannotTell& refusal) {
  expect(!refusal.reason.empty(), "a refusal gives its cause");
}

inline void run(std::string_view input) {
  const std::string bytes = damaged(input);
  const MemoryFile file{bytes};
  read_for_stacks(file.path(), bytes.size());
  read_for_layout(file.path());
}

}  // namespace weir::fuzz::programs
