/// Steady kernels from under 1 ns to about 100 µs, free of any harness, so that each harness times
/// the same code. The constructor sets up; a call is one iteration, and its result must be kept
/// from the optimiser.
///
///     kernels::for_each_kernel([](auto tag) {
///       typename decltype(tag)::Kernel kernel;
///       measure(kernel.name, [&] { return kernel(); });
///     });
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <memory>
#include <numeric>
#include <string>
#include <unordered_map>
#include <vector>

namespace kernels {

inline std::uint64_t xorshift(std::uint64_t& state) {
  state ^= state << 13U;
  state ^= state >> 7U;
  state ^= state << 17U;
  return state;
}

/// The same every time.
inline std::vector<std::uint32_t> random_numbers(std::size_t count) {
  std::uint64_t state = 88172645463325252;
  std::vector<std::uint32_t> numbers(count);
  for (std::uint32_t& number : numbers) number = static_cast<std::uint32_t>(xorshift(state) >> 32U);
  return numbers;
}

/// Makes the compiler assume that what `pointer` points to is read and changed.
inline void escape(const void* pointer) { asm volatile("" : : "r"(pointer) : "memory"); }

// Kernels of more than a few instructions are functions of their own, aligned to a cache line: the
// place of an inlined loop differs between harnesses, and can change its time by tens of percent.
#ifndef KERNEL_FUNCTION
#define KERNEL_FUNCTION [[gnu::noinline, gnu::aligned(64)]]
#endif

struct Increment {
  static constexpr const char* name = "increment";
  std::uint64_t operator()() { return ++count; }
  std::uint64_t count = 0;
};

struct Xorshift {
  static constexpr const char* name = "xorshift";
  std::uint64_t operator()() { return xorshift(state); }
  std::uint64_t state = 1;
};

struct SquareRoots {
  static constexpr const char* name = "square_roots";
  KERNEL_FUNCTION double operator()() { return value = std::sqrt(std::sqrt(value + 2.5) + 1.5); }
  double value = 1;
};

struct Allocate {
  static constexpr const char* name = "allocate_64B";
  KERNEL_FUNCTION std::size_t operator()() const {
    const std::unique_ptr<char[]> block{new char[size]};
    escape(block.get());
    return size;
  }
  std::size_t size = 64;
};

struct HashLookups {
  static constexpr const char* name = "hash_lookups_16";
  HashLookups() {
    for (const std::uint32_t key : keys) map[key] = key / 3;
  }
  KERNEL_FUNCTION std::uint32_t operator()() {
    escape(this);
    std::uint32_t sum = 0;
    for (std::size_t index = 0; index < 16; ++index) sum += map.find(keys[index])->second;
    return sum;
  }
  std::vector<std::uint32_t> keys = random_numbers(256);
  std::unordered_map<std::uint32_t, std::uint32_t> map;
};

struct FormatNumber {
  static constexpr const char* name = "format_number";
  KERNEL_FUNCTION int operator()() { return std::snprintf(text, sizeof text, "%.6f", value); }
  double value = 3.14159265;
  char text[32] = {};
};

struct Copy {
  static constexpr const char* name = "copy_8KiB";
  KERNEL_FUNCTION char operator()() {
    std::memcpy(to, from, size);
    escape(to);
    return to[0];
  }
  alignas(4096) char from[8192] = {};
  alignas(4096) char to[8192] = {};
  std::size_t size = sizeof from;
};

struct GrowVector {
  static constexpr const char* name = "grow_vector_256";
  KERNEL_FUNCTION std::size_t operator()() const {
    std::vector<int> values;
    // NOLINTNEXTLINE(performance-inefficient-vector-operation): the growth is what is timed
    for (int value = 0; value < count; ++value) values.push_back(value);
    escape(values.data());
    return values.size();
  }
  int count = 256;
};

struct HashBytes {
  static constexpr const char* name = "fnv_hash_1KiB";
  KERNEL_FUNCTION std::uint64_t operator()() {
    for (const char byte : text) hash = (hash ^ static_cast<unsigned char>(byte)) * 1099511628211U;
    return hash;
  }
  std::string text = std::string(1024, 'w');
  std::uint64_t hash = 14695981039346656037U;
};

/// Half its branches are mispredicted: the sequence is too long for a predictor to learn.
struct RandomBranches {
  static constexpr const char* name = "random_branches_512";
  KERNEL_FUNCTION std::uint64_t operator()() {
    std::uint64_t taken = 0;
    for (int branch = 0; branch < 512; ++branch) {
      if ((xorshift(state) & 1024U) != 0) {
        asm volatile("");  // Or it would be a conditional move.
        ++taken;
      }
    }
    return taken;
  }
  std::uint64_t state = 1;
};

struct ChasePointers {
  static constexpr const char* name = "chase_pointers_16KiB";
  ChasePointers() : next(4096) {
    // Sattolo's shuffle makes a single cycle.
    std::iota(next.begin(), next.end(), 0U);
    std::uint64_t state = 1;
    for (std::size_t index = next.size() - 1; index > 0; --index) {
      std::swap(next[index], next[xorshift(state) % index]);
    }
  }
  KERNEL_FUNCTION std::uint32_t operator()() {
    std::uint32_t place = at;
    for (std::size_t step = 0; step < next.size(); ++step) place = next[place];
    return at = place;
  }
  std::vector<std::uint32_t> next;
  std::uint32_t at = 0;
};

struct Sum {
  static constexpr const char* name = "sum_256KiB";
  KERNEL_FUNCTION std::uint64_t operator()() const {
    escape(numbers.data());
    return std::accumulate(numbers.begin(), numbers.end(), std::uint64_t{0});
  }
  std::vector<std::uint32_t> numbers = random_numbers(65536);
};

struct MultiplyMatrices {
  static constexpr const char* name = "multiply_matrices_48";
  static constexpr std::size_t side = 48;
  KERNEL_FUNCTION double operator()() {
    for (std::size_t row = 0; row < side; ++row) {
      for (std::size_t column = 0; column < side; ++column) {
        double sum = 0;
        for (std::size_t k = 0; k < side; ++k) sum += a[row * side + k] * b[k * side + column];
        product[row * side + column] = sum;
      }
    }
    escape(product.data());
    return product[0];
  }
  std::vector<double> a = std::vector<double>(side * side, 1.5);
  std::vector<double> b = std::vector<double>(side * side, 0.25);
  std::vector<double> product = std::vector<double>(side * side);
};

/// New numbers each time, or the predictor would learn them, ever better.
struct Sort {
  static constexpr const char* name = "sort_2048";
  KERNEL_FUNCTION std::uint64_t operator()() {
    for (std::uint64_t& number : numbers) number = xorshift(state);
    std::sort(numbers.begin(), numbers.end());
    return numbers[0];
  }
  std::vector<std::uint64_t> numbers = std::vector<std::uint64_t>(2048);
  std::uint64_t state = 1;
};

#undef KERNEL_FUNCTION

template <class Named>
struct Tag {
  using Kernel = Named;
};

/// Calls `visit(Tag<Kernel>{})` for each kernel, roughly from the shortest to the longest. It makes
/// none, so that a harness can set each up where it likes.
template <class Visitor>
void for_each_kernel(Visitor visit) {
  visit(Tag<Increment>{});
  visit(Tag<Xorshift>{});
  visit(Tag<SquareRoots>{});
  visit(Tag<Allocate>{});
  visit(Tag<HashLookups>{});
  visit(Tag<Copy>{});
  visit(Tag<FormatNumber>{});
  visit(Tag<GrowVector>{});
  visit(Tag<HashBytes>{});
  visit(Tag<RandomBranches>{});
  visit(Tag<ChasePointers>{});
  visit(Tag<Sum>{});
  visit(Tag<MultiplyMatrices>{});
  visit(Tag<Sort>{});
}

}  // namespace kernels
