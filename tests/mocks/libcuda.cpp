// Stands in for NVIDIA's libcuda.so.1. Its "GPU memory" faults when the processor touches it, and
// every call insists on a current context and on addresses that it knows.
//
//   MOCK_CUDA_LOG      a file that gets its counts at exit, as JSON
//   MOCK_CUDA_FAULT    "corrupt": change the last byte of each message that goes from pinned memory
//   to the GPU
//                      "peer": have no dma-buf, and let the kernel reach the memory instead

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <string_view>

namespace {

using Pointer = unsigned long long;

constexpr int invalid_value = 1;
constexpr int invalid_device = 101;
constexpr int invalid_context = 201;
/// The real driver aligns to 256 bytes only.
constexpr std::size_t misalignment = 256;

struct Range {
  std::size_t size = 0;
  char* shadow = nullptr;
};
using Ranges = std::map<Pointer, Range>;

struct State {
  std::mutex mutex;
  Ranges allocations;
  Ranges pinned;
  std::size_t pinned_bytes_in = 0;
  std::size_t pinned_bytes_out = 0;

  ~State() {
    const char* const path = std::getenv("MOCK_CUDA_LOG");
    std::FILE* const log = path != nullptr ? std::fopen(path, "w") : nullptr;
    if (log == nullptr) return;
    std::fprintf(log, R"({"pinned_bytes_in": %zu, "pinned_bytes_out": %zu, "leaks": %zu})",
                 pinned_bytes_in, pinned_bytes_out, allocations.size() + pinned.size());
    std::fclose(log);
  }
} state;
thread_local int contexts = 0;

bool has_fault(std::string_view name) {
  const char* const fault = std::getenv("MOCK_CUDA_FAULT");
  return fault != nullptr && fault == name;
}

Pointer number(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

/// Where the bytes really are; null unless one range holds them all.
char* find(const Ranges& ranges, Pointer start, std::size_t size) {
  auto after = ranges.upper_bound(start);
  if (after == ranges.begin()) return nullptr;
  const auto& [base, range] = *--after;
  return start + size <= base + range.size ? range.shadow + (start - base) : nullptr;
}

/// Runs `work`, which says whether its arguments were good, as the driver would.
template <class Work>
int in_context(Work work) {
  const std::scoped_lock lock(state.mutex);
  return contexts == 0 ? invalid_context : work() ? 0 : invalid_value;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int cuInit(unsigned flags) { return flags == 0 ? 0 : invalid_value; }
int cuGetErrorString(int error, const char** text) {
  *text = error == invalid_device ? "invalid device ordinal" : "invalid argument";
  return 0;
}
int cuDeviceGet(int* device, int ordinal) {
  *device = ordinal;
  return ordinal < 2 ? 0 : invalid_device;
}
int cuDeviceGetName(char* name, int length, int device) {
  std::snprintf(name, static_cast<std::size_t>(length), "Mock GPU %d", device);
  return 0;
}
int cuDeviceGetAttribute(int* value, int attribute, int /*device*/) {
  *value = has_fault("peer") ? 0 : 1;
  return attribute == 124 ? 0 : invalid_value;
}
int cuDevicePrimaryCtxRetain(void** context, int /*device*/) {
  *context = &state;
  return 0;
}
int cuCtxPushCurrent_v2(void* context) {
  if (context != &state) return invalid_context;
  ++contexts;
  return 0;
}
int cuCtxPopCurrent_v2(void** context) {
  *context = &state;
  return contexts-- > 0 ? 0 : invalid_context;
}

int cuMemAlloc_v2(Pointer* pointer, std::size_t size) {
  return in_context([&] {
    const std::size_t length = size + misalignment;
    const int file = memfd_create("gpu", MFD_CLOEXEC);
    if (ftruncate(file, static_cast<off_t>(length)) != 0) return false;
    constexpr int open = PROT_READ | PROT_WRITE;
    auto* shadow = static_cast<char*>(mmap(nullptr, length, open, MAP_SHARED, file, 0));
    std::memset(shadow, 0xa5, length);
    *pointer = misalignment + number(mmap(nullptr, length, has_fault("peer") ? open : PROT_NONE,
                                          MAP_SHARED, file, 0));
    close(file);
    state.allocations[*pointer] = {size, shadow + misalignment};
    return true;
  });
}
int cuMemFree_v2(Pointer pointer) {
  return in_context([&] { return state.allocations.erase(pointer) == 1; });
}
int cuPointerSetAttribute(const void* /*value*/, int attribute, Pointer pointer) {
  return in_context([&] { return attribute == 6 && state.allocations.contains(pointer); });
}
int cuMemHostRegister_v2(void* host, std::size_t size, unsigned /*flags*/) {
  return in_context([&] {
    return state.pinned.try_emplace(number(host), Range{size, static_cast<char*>(host)}).second;
  });
}
int cuMemHostUnregister(void* host) {
  return in_context([&] { return state.pinned.erase(number(host)) == 1; });
}

int cuMemcpyHtoD_v2_ptds(Pointer to, const void* host, std::size_t size) {
  return in_context([&] {
    char* const shadow = find(state.allocations, to, size);
    if (shadow == nullptr) return false;
    std::memcpy(shadow, host, size);
    if (find(state.pinned, number(host), size) == nullptr) return true;
    state.pinned_bytes_in += size;
    if (has_fault("corrupt") && size > 8) shadow[size - 1] ^= 1;
    return true;
  });
}
int cuMemcpyDtoH_v2_ptds(void* host, Pointer from, std::size_t size) {
  return in_context([&] {
    const char* const shadow = find(state.allocations, from, size);
    if (shadow == nullptr) return false;
    std::memcpy(host, shadow, size);
    if (find(state.pinned, number(host), size) != nullptr) state.pinned_bytes_out += size;
    return true;
  });
}

/// The descriptor is of a file that holds the address of the bytes, for the verbs spy to read.
int cuMemGetHandleForAddressRange(void* handle, Pointer start, std::size_t size, int type,
                                  unsigned long long flags) {
  return in_context([&] {
    const char* const shadow = find(state.allocations, start, size);
    const auto page = static_cast<std::size_t>(getpagesize());
    if (shadow == nullptr || (start | size) % page != 0 || type != 1 || flags != 0) return false;
    const int file = *static_cast<int*>(handle) = memfd_create("dma-buf", MFD_CLOEXEC);
    return write(file, static_cast<const void*>(&shadow), sizeof shadow) == sizeof shadow;
  });
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
